// Helpers over the host's files, memory and clock. A host failure ends the process under the rule `host`.
#pragma once

#include "base.h"

INTERNAL uint64_t monotonic_ns(void);
INTERNAL uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length);
INTERNAL void *allocate_zeroed(size_t bytes);
INTERNAL void format_path(char path[PATH_BYTES], const char *format, ...) PRINTF_LIKE(2);
INTERNAL int open_or_create(const char *path);

// Both grow a shorter file to `bytes`, with zeros.
INTERNAL void *map_descriptor(int fd, size_t bytes);
INTERNAL void *map_path(const char *path, size_t bytes);

// Returns a version that changes whenever the file is written, even with the same text, or 0 if there is no file.
INTERNAL uint64_t read_text(const char *path, char *text, size_t capacity);
