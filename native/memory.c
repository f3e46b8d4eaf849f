/* Shared memory that has a descriptor and no name. */
#include "shim.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

BM_EXPORT int64_t bm_shared_map(int fd, int64_t size, int64_t alignment, int populate);

#ifdef __APPLE__
#include <stdio.h>
#include <stdlib.h>

BM_EXPORT int bm_shared_create(int64_t size) {
    char name[32]; /* xnu allows 31 bytes */
    snprintf(name, sizeof name, "/boltmem.%08x%08x", arc4random(), arc4random());
    /* No O_CLOEXEC: xnu refuses the flag here, and sets it anyway. */
    int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (fd < 0) return bm_failure();
    shm_unlink(name);
    return ftruncate(fd, size) == 0 ? fd : bm_close_after_failure(fd);
}

#define POPULATE 0
#else

#define HUGE_PAGE_BYTES (INT64_C(2) << 20)
#define COLLAPSE 25 /* MADV_COLLAPSE, since Linux 6.1 */
#define COLLAPSED_AT_ONCE (32 * HUGE_PAGE_BYTES) /* each call waits for every processor */
#define MOST_REFUSALS 2

/* Backs the memory with huge pages as far as the kernel has them, so that a worker maps it at once and sendfile handles
 * few pages. A huge page is made around one small page. Looking for one can be slow, so this gives up early. */
static void prefer_huge_pages(int fd, int64_t size) {
    int64_t address = bm_shared_map(fd, size, HUGE_PAGE_BYTES, 0);
    if (address < 0) return;
    int refusals = 0;
    int64_t whole = size & ~(HUGE_PAGE_BYTES - 1);
    for (int64_t start = 0, end; start < whole && refusals < MOST_REFUSALS; start = end) {
        end = whole - start < COLLAPSED_AT_ONCE ? whole : start + COLLAPSED_AT_ONCE;
        int64_t at = start;
        while (at < end && pwrite(fd, "", 1, at) == 1) at += HUGE_PAGE_BYTES;
        refusals += at < end || madvise(bm_pointer(address + start), (size_t)(end - start), COLLAPSE) != 0;
    }
    munmap(bm_pointer(address), (size_t)size);
}

BM_EXPORT int bm_shared_create(int64_t size) {
    int fd = memfd_create("boltmem-slab", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0) return bm_failure();
    if (ftruncate(fd, size) != 0) return bm_close_after_failure(fd);
    prefer_huge_pages(fd, size);
    /* Reserved pages and a fixed size mean that no mapping can meet SIGBUS. */
    int result;
    do {
        result = fallocate(fd, 0, 0, size);
    } while (result != 0 && errno == EINTR);
    if (result != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        return bm_close_after_failure(fd);
    }
    return fd;
}

#define POPULATE MAP_POPULATE
#endif

/* Maps at a multiple of alignment, a power of two, by trimming a larger reservation. */
BM_EXPORT int64_t bm_shared_map(int fd, int64_t size, int64_t alignment, int populate) {
    size_t reserved_size = (size_t)(size + alignment);
    char *reserved = mmap(NULL, reserved_size, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED) return bm_failure();
    char *start = bm_pointer((bm_address(reserved) + alignment - 1) & ~(alignment - 1));
    int flags = MAP_SHARED | MAP_FIXED | (populate ? POPULATE : 0);
    if (mmap(start, (size_t)size, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED) {
        int failure = bm_failure();
        munmap(reserved, reserved_size);
        return failure;
    }
    if (start > reserved) munmap(reserved, (size_t)(start - reserved));
    munmap(start + size, (size_t)(reserved + reserved_size - (start + size)));
    return bm_address(start);
}

BM_EXPORT int bm_unmap(int64_t address, int64_t size) {
    return munmap(bm_pointer(address), (size_t)size) == 0 ? 0 : bm_failure();
}

BM_EXPORT void bm_zero(int64_t address, int64_t size) { memset(bm_pointer(address), 0, (size_t)size); }

BM_EXPORT void bm_move(int64_t to, int64_t from, int64_t size) {
    memmove(bm_pointer(to), bm_pointer(from), (size_t)size);
}
