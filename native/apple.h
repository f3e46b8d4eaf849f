/* Reaches Apple's frameworks by dlopen, so that the shim builds without an SDK and tests can put in doubles.
 *
 * A call that can fail takes `why`, with room for BM_WHY_BYTES. It returns 0 and writes the reason there. */
#ifndef BOLTMEM_APPLE_H
#define BOLTMEM_APPLE_H

#include <stdbool.h>
#include <stdint.h>

#define BM_WHY_BYTES 1024
#define BM_APPLE_PAGE_BYTES 16384

#define BM_FRAMEWORK(name) "/System/Library/Frameworks/" name ".framework/" name

/* Writes the reason, and returns 0. */
__attribute__((format(printf, 2, 3))) int bm_apple_refuse(char *why, const char *format, ...);

/* The root is empty in production. A library stays loaded for good, as Objective-C code cannot be unloaded. */
void *bm_apple_load(const char *root, const char *path, char *why);

/* Stores the address of a function or a variable in the pointer at `slot`. */
bool bm_apple_find(void *library, const char *name, void *slot, char *why);

/* Both frameworks wrap whole pages only. */
bool bm_apple_whole_pages(int64_t address, int64_t size, char *why);

#endif
