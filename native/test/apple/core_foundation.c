// The CoreFoundation double: strings, numbers and dictionaries.
#include "runtime.h"

#include <stdio.h>
#include <string.h>

enum { kCFNumberSInt32Type = 3, kCFNumberSInt64Type = 4, kCFStringEncodingUTF8 = 134217984 };

EXPORT const long kCFTypeDictionaryKeyCallBacks[6] = {0}, kCFTypeDictionaryValueCallBacks[5] = {0};

static void release_entries(struct object *object) {
    struct dictionary *dictionary = (struct dictionary *)object;
    for (long i = 0; i < dictionary->count; i++) {
        if (dictionary->keys[i]->object.class) runtime->release(dictionary->keys[i]);
        runtime->release(dictionary->values[i]);
    }
}

static const struct class STRING = {.name = "CFString"}, NUMBER = {.name = "CFNumber"};
static const struct class DICTIONARY = {.name = "CFDictionary", .dealloc = release_entries};

EXPORT void *CFStringCreateWithCString(const void *allocator, const char *text, uint32_t encoding) {
    if (allocator || encoding != kCFStringEncodingUTF8) runtime->violation("argument", "string encoding %u", encoding);
    struct string *string = runtime->create(&STRING, sizeof *string);
    snprintf(string->text, sizeof string->text, "%s", text);
    return string;
}

EXPORT void *CFNumberCreate(const void *allocator, long type, const void *value) {
    if (allocator || (type != kCFNumberSInt32Type && type != kCFNumberSInt64Type)) {
        runtime->violation("argument", "number type %ld", type);
    }
    if (runtime->scenario("no_numbers")) return NULL;
    struct number *number = runtime->create(&NUMBER, sizeof *number);
    number->value = type == kCFNumberSInt64Type ? *(const int64_t *)value : *(const int32_t *)value;
    return number;
}

EXPORT void *CFDictionaryCreate(const void *allocator, void *const *keys, void *const *values, long count,
                                const void *key_callbacks, const void *value_callbacks) {
    // With other callbacks keys compare by address, and a framework would not find its own.
    if (allocator || key_callbacks != kCFTypeDictionaryKeyCallBacks ||
        value_callbacks != kCFTypeDictionaryValueCallBacks || count > 16) {
        runtime->violation("argument", "a dictionary without the CFType callbacks");
        return NULL;
    }
    struct dictionary *dictionary = runtime->create(&DICTIONARY, sizeof *dictionary);
    for (; dictionary->count < count; dictionary->count++) {
        struct string *key = dictionary->keys[dictionary->count] = keys[dictionary->count];
        // A constant string has no class, and no retain count.
        if (key->object.class) runtime->retain(key);
        runtime->retain(dictionary->values[dictionary->count] = values[dictionary->count]);
    }
    return dictionary;
}

// NULL is reported, since the real call crashes on it.
EXPORT void CFRelease(void *object) { runtime->release(object); }
