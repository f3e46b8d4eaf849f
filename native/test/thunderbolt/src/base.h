// Included first everywhere: strict C11 hides POSIX, dladdr and flock unless they are asked for.
#pragma once

#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Internals stay hidden, so that two copies of the library in one process are two separate Macs.
#define INTERNAL __attribute__((visibility("hidden")))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    FRAME_BYTES = 4096,
    MAX_FRAMES = 4095,
    MAX_MESSAGE_BYTES = MAX_FRAMES * FRAME_BYTES,
    QUEUE_SLOTS = MAX_FRAMES + 1,
    MAX_CQ_ENTRIES = 65536,
    MR_ALIGNMENT = 16384,
    GID_TABLE_LENGTH = 8,
    NAME_BYTES = 64,
    PATH_BYTES = 4096,
    // How stale the data path's view of faults, cables and peers may be. Looking costs system calls.
    RECHECK_NS = 2000000,
};

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint32_t frames_in(uint32_t bytes) {
    return (uint32_t)(((uint64_t)bytes + FRAME_BYTES - 1) / FRAME_BYTES);
}
