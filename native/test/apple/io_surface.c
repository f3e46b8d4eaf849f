// The IOSurface double.
#include "pages.h"

#include <string.h>

#define KEY(name)                                                   \
    static const struct string name##_text = {.text = #name};       \
    EXPORT const struct string *const k##name = &name##_text;

KEY(IOSurfaceAllocSize)
KEY(IOSurfaceWidth)
KEY(IOSurfaceHeight)
KEY(IOSurfaceBytesPerRow)
KEY(IOSurfaceBytesPerElement)
KEY(IOSurfaceIsGlobal)

enum { SIZE, ADDRESS, WIDTH, HEIGHT, ROW, ELEMENT, KEY_COUNT };
static const char *const KEYS[KEY_COUNT] = {"IOSurfaceAllocSize", "IOSurfaceAddress",     "IOSurfaceWidth",
                                            "IOSurfaceHeight",    "IOSurfaceBytesPerRow", "IOSurfaceBytesPerElement"};

static const int NOT_PERMITTED = (int)0xe00002e2u;

struct surface {
    struct object object;
    struct pages pages;
    uint32_t id;
    int locks;
};

static void free_surface(struct object *object) {
    struct surface *surface = (struct surface *)object;
    if (surface->locks) runtime->violation("released_while_locked", "surface %u", surface->id);
    close_pages(&surface->pages);
}

static const struct class SURFACE = {.name = "IOSurface", .dealloc = free_surface};

static void read_properties(const struct dictionary *properties, int64_t *values) {
    for (long i = 0; i < properties->count; i++) {
        const char *name = properties->keys[i]->text;
        int key = 0;
        while (key < KEY_COUNT && strcmp(KEYS[key], name) != 0) key++;
        if (key == KEY_COUNT) {
            runtime->violation(strcmp(name, kIOSurfaceIsGlobal->text) == 0 ? "global" : "unknown_key", "%s", name);
        } else if (runtime->is_a(properties->values[i], "CFNumber")) {
            values[key] = ((const struct number *)properties->values[i])->value;
        }
    }
}

EXPORT void *IOSurfaceCreate(const struct dictionary *properties) {
    static uint32_t last_id = 40;
    int64_t values[KEY_COUNT] = {0};
    if (!runtime->is_a(properties, "CFDictionary")) return NULL;
    read_properties(properties, values);
    bool has_rows = values[WIDTH] || values[HEIGHT] || values[ROW] || values[ELEMENT];
    if (has_rows && (values[WIDTH] * values[ELEMENT] != values[ROW] || values[ROW] * values[HEIGHT] != values[SIZE])) {
        runtime->violation("geometry", "the rows do not add up to the size");
    }
    if (runtime->scenario("nil_surface") || (!has_rows && runtime->scenario("surface_needs_rows"))) return NULL;

    enum backing backing = runtime->scenario("copied_surface")     ? OWN_PAGES
                           : runtime->scenario("remapped_surface") ? REMAPPED
                                                                   : SAME_ADDRESS;
    size_t size = runtime->scenario("short_surface") ? PAGE_BYTES : (size_t)values[SIZE];
    struct pages pages;
    if (!open_pages(&pages, (char *)(intptr_t)values[ADDRESS], size, backing)) return NULL;
    struct surface *surface = runtime->create(&SURFACE, sizeof *surface);
    surface->pages = pages;
    surface->id = ++last_id;
    runtime->event("surface id=%u wrapped=%d size=%zu rows=%d", surface->id, values[ADDRESS] != 0, size, has_rows);
    return surface;
}

EXPORT uint32_t IOSurfaceGetID(const struct surface *surface) {
    return runtime->is_a(surface, SURFACE.name) ? surface->id : 0;
}

EXPORT size_t IOSurfaceGetAllocSize(const struct surface *surface) {
    return runtime->is_a(surface, SURFACE.name) ? surface->pages.size : 0;
}

EXPORT void *IOSurfaceGetBaseAddress(const struct surface *surface) {
    if (!runtime->is_a(surface, SURFACE.name)) return NULL;
    if (!surface->locks) runtime->violation("not_locked", "the base address of surface %u", surface->id);
    return runtime->scenario("no_base_address") ? NULL : surface->pages.base;
}

EXPORT int IOSurfaceLock(struct surface *surface, uint32_t options, uint32_t *seed) {
    // Option 1 is read-only, and the shim writes.
    if (options != 0 || seed) runtime->violation("argument", "lock options %u", options);
    if (!runtime->is_a(surface, SURFACE.name) || runtime->scenario("lock_fails")) return NOT_PERMITTED;
    surface->locks++;
    return 0;
}

EXPORT int IOSurfaceUnlock(struct surface *surface, uint32_t options, uint32_t *seed) {
    if (options != 0 || seed) runtime->violation("argument", "unlock options %u", options);
    if (!runtime->is_a(surface, SURFACE.name)) return NOT_PERMITTED;
    if (surface->locks-- == 0) runtime->violation("not_locked", "an unlock of surface %u", surface->id);
    return 0;
}
