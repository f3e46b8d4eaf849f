/* What Java's file API lacks. */
#include "shim.h"

#include <fcntl.h>
#include <stdio.h>
#ifndef __APPLE__
#include <sys/syscall.h>
#define EXCHANGE 2 /* RENAME_EXCHANGE */
#endif

/* Swaps two names in one step, even those of folders that are not empty. */
BM_EXPORT int bm_exchange(const char *one, const char *other) {
#ifdef __APPLE__
    int result = renamex_np(one, other, RENAME_SWAP);
#else
    /* glibc has a function for it only from 2.28. */
    long result = syscall(SYS_renameat2, AT_FDCWD, one, AT_FDCWD, other, EXCHANGE);
#endif
    return result == 0 ? 0 : bm_failure();
}
