// What the doubles share: objects with retain counts, the test's scenario, and the files that tests read.
// It all lives in the libobjc double, so each copy of the folder is a separate Mac.
#pragma once

#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { PAGE_BYTES = 16384, PATH_BYTES = 4096 };

struct object;

struct method {
    const char *selector;
    uintptr_t (*call)(struct object *self, const uintptr_t *arguments);
};

struct class {
    const char *name;
    void (*dealloc)(struct object *);
    struct method methods[10];
};

// Never freed, so that a message to a released object is reported instead of crashing.
struct object {
    const struct class *class;
    int retains;
    struct object *next;
};

struct runtime {
    // The caller owns the result, which is zeroed and starts with a struct object.
    void *(*create)(const struct class *, size_t size);
    void (*retain)(void *object);
    void (*release)(void *object);
    void *(*autorelease)(void *object);
    // Reports a violation unless the object is live and of the class with that name.
    bool (*is_a)(const void *object, const char *class_name);

    bool (*scenario)(const char *word);
    uint64_t (*scenario_number)(const char *key, uint64_t otherwise);
    __attribute__((format(printf, 2, 3))) void (*violation)(const char *rule, const char *format, ...);
    __attribute__((format(printf, 1, 2))) void (*event)(const char *format, ...);

    bool core_graphics_loaded;
};

// Set when a framework double is loaded.
extern struct runtime *runtime;

// Writes the path of the calling library, less the given number of names at its end.
void own_root(char *root, int depth);

// The CoreFoundation types that the IOSurface double reads.
struct string {
    struct object object;
    char text[64];
};

struct number {
    struct object object;
    int64_t value;
};

struct dictionary {
    struct object object;
    long count;
    struct string *keys[16];
    struct object *values[16];
};
