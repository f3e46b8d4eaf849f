// The libobjc double: messages, retain counts and autorelease pools. Calls must not overlap.
#include "runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SELECTORS = 64, MOST_POOLED = 64 };

static char root[PATH_BYTES];
static struct object *objects;
static int open_pools;
static char selectors[MOST_SELECTORS][128];

// A NULL entry marks the start of a pool.
static _Thread_local struct object *pooled[MOST_POOLED];
static _Thread_local int pooled_count;

__attribute__((constructor)) static void find_root(void) {
    own_root(root, 3); // usr/lib/libobjc.A.dylib
}

static FILE *open_in_root(const char *name, const char *mode) {
    char path[PATH_BYTES + 32];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return fopen(path, mode);
}

static void append(const char *name, const char *rule, const char *format, va_list arguments) {
    FILE *file = open_in_root(name, "a");
    if (!file) abort();
    if (rule) fprintf(file, "%s: ", rule);
    vfprintf(file, format, arguments);
    fputc('\n', file);
    fclose(file);
}

__attribute__((format(printf, 2, 3))) static void violation(const char *rule, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append("violations", rule, format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 1, 2))) static void event(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append("events", NULL, format, arguments);
    va_end(arguments);
}

// Gives 1 for a bare word, and N for word=N.
static uint64_t scenario_number(const char *key, uint64_t otherwise) {
    FILE *file = open_in_root("scenario", "r");
    if (!file) return otherwise;
    size_t length = strlen(key);
    for (char word[128]; fscanf(file, "%127s", word) == 1;) {
        if (strncmp(word, key, length) != 0) continue;
        if (word[length] == '\0') otherwise = 1;
        if (word[length] == '=') otherwise = strtoull(word + length + 1, NULL, 10);
    }
    fclose(file);
    return otherwise;
}

static bool scenario(const char *word) { return scenario_number(word, 0) != 0; }

static void list_live_objects(void) {
    FILE *file = open_in_root("live", "w");
    if (!file) abort();
    for (const struct object *object = objects; object; object = object->next) {
        if (object->retains > 0) fprintf(file, "%s\n", object->class->name);
    }
    for (int i = 0; i < open_pools; i++) fputs("autorelease pool\n", file);
    fclose(file);
}

static void *create(const struct class *class, size_t size) {
    struct object *object = calloc(1, size);
    if (!object) abort();
    *object = (struct object){class, 1, objects};
    objects = object;
    list_live_objects();
    return object;
}

static bool is_live(const void *candidate) {
    for (const struct object *object = objects; object; object = object->next) {
        if (object != candidate) continue;
        if (object->retains == 0) violation("released", "a %s was used after its last release", object->class->name);
        return object->retains > 0;
    }
    violation("not_an_object", "%p", candidate);
    return false;
}

static bool is_a(const void *candidate, const char *class_name) {
    if (!is_live(candidate)) return false;
    const char *actual = ((const struct object *)candidate)->class->name;
    if (strcmp(actual, class_name) != 0) violation("wrong_class", "a %s in place of a %s", actual, class_name);
    return strcmp(actual, class_name) == 0;
}

static void retain(void *object) {
    if (is_live(object)) ((struct object *)object)->retains++;
}

static void release(void *candidate) {
    struct object *object = candidate;
    if (!is_live(object) || --object->retains > 0) return;
    if (object->class->dealloc) object->class->dealloc(object);
    list_live_objects();
}

static void *autorelease(void *object) {
    if (pooled_count == MOST_POOLED) abort();
    if (pooled_count == 0) {
        violation("no_pool", "a %s was autoreleased with no pool", ((struct object *)object)->class->name);
    } else {
        pooled[pooled_count++] = object;
    }
    return object;
}

EXPORT struct runtime doubles_runtime = {create,   retain,          release,   autorelease, is_a,
                                         scenario, scenario_number, violation, event,       false};

EXPORT void *objc_autoreleasePoolPush(void) {
    if (pooled_count == MOST_POOLED) abort();
    open_pools++;
    list_live_objects();
    pooled[pooled_count] = NULL;
    return &pooled[pooled_count++];
}

EXPORT void objc_autoreleasePoolPop(void *pool) {
    while (pooled_count > 0 && pooled[pooled_count - 1]) release(pooled[--pooled_count]);
    if (pooled_count == 0 || pool != &pooled[pooled_count - 1]) {
        violation("wrong_pool", "%p is not this thread's innermost pool", pool);
        return;
    }
    pooled_count--;
    open_pools--;
    list_live_objects();
}

EXPORT const void *sel_registerName(const char *name) {
    for (int i = 0; i < MOST_SELECTORS; i++) {
        if (selectors[i][0] == '\0') snprintf(selectors[i], sizeof selectors[i], "%s", name);
        if (strcmp(selectors[i], name) == 0) return selectors[i];
    }
    abort();
}

// Every argument that the shim passes is an integer or a pointer, so one prototype receives them all.
EXPORT uintptr_t objc_msgSend(struct object *self, const char *selector, uintptr_t a, uintptr_t b, uintptr_t c,
                              uintptr_t d, uintptr_t e) {
    if ((uintptr_t)selector - (uintptr_t)selectors >= sizeof selectors) {
        violation("unregistered_selector", "%p did not come from sel_registerName", (const void *)selector);
        return 0;
    }
    if (!self || !is_live(self)) return 0;
    if (strcmp(selector, "retain") == 0) return retain(self), (uintptr_t)self;
    if (strcmp(selector, "release") == 0) return release(self), 0;
    for (const struct method *method = self->class->methods; method->selector; method++) {
        if (strcmp(method->selector, selector) == 0) return method->call(self, (uintptr_t[]){a, b, c, d, e});
    }
    violation("unknown_selector", "-[%s %s]", self->class->name, selector);
    return 0;
}
