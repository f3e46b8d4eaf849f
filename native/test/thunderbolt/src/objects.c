#include "objects.h"

#include "host.h"
#include "report.h"

#include <stdlib.h>

struct registry contexts = {.kind = "context"}, pds = {.kind = "PD"}, mrs = {.kind = "MR"}, cqs = {.kind = "CQ"},
                qps = {.kind = "QP"};

static size_t index_of(const struct registry *registry, const void *handle) {
    for (size_t i = 0; i < registry->count; i++) {
        if (registry->objects[i] == handle) {
            return i;
        }
    }
    violation("bad_handle", "%p is not a live %s", handle, registry->kind);
}

void *create_object(struct registry *registry, size_t bytes) {
    registry->objects = realloc(registry->objects, (registry->count + 1) * sizeof *registry->objects);
    if (!registry->objects) {
        violation("host", "no memory for another %s", registry->kind);
    }
    return registry->objects[registry->count++] = allocate_zeroed(bytes);
}

void destroy_object(struct registry *registry, void *object) {
    size_t index = index_of(registry, object);
    registry->objects[index] = registry->objects[--registry->count];
    free(object);
}

void *live_object(const struct registry *registry, void *handle) {
    return registry->objects[index_of(registry, handle)];
}
