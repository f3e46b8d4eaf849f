/* Conventions of the shim. Include this first: it selects the C library's extensions.
 *
 * Addresses and handles cross to Java as int64_t. A negative result is minus an errno value. */
#ifndef BOLTMEM_SHIM_H
#define BOLTMEM_SHIM_H

#ifdef __APPLE__
#define _DARWIN_C_SOURCE
#else
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <unistd.h>

#define BM_EXPORT __attribute__((visibility("default")))

/* Stands in for errno when a library fails without setting it. */
#define BM_UNKNOWN_ERROR 9999

static inline void *bm_pointer(int64_t address) { return (void *)(intptr_t)address; }

static inline int64_t bm_address(const void *pointer) { return (int64_t)(intptr_t)pointer; }

static inline int bm_failure(void) { return errno > 0 ? -errno : errno < 0 ? errno : -BM_UNKNOWN_ERROR; }

/* For loops that wait without sleeping. On macOS sched_yield can sleep, and a Mac has cores to spare. */
static inline void bm_give_way(void) {
#ifndef __APPLE__
    sched_yield();
#endif
}

static inline int bm_close_after_failure(int fd) {
    int failure = bm_failure();
    close(fd);
    return failure;
}

#endif
