// Tells heap blocks from mappings. The address alone cannot: allocators use mmap for large blocks and for threads.
#include "heap.h"

#ifdef __APPLE__

#include <malloc/malloc.h>

bool is_heap_block(const void *address, size_t length) {
    (void)length;
    return malloc_size(address) > 0;
}

#else

#include "report.h"

#include <dlfcn.h>
#include <unistd.h>

// The two words that glibc keeps in front of every block.
struct block_header {
    size_t bytes_before, size_and_flags;
};

enum { FLAG_BITS = 7, MAPPED_FLAG = 2, MOST_SLACK_BYTES = 1 << 17 };

// Through a pipe, so that an unmapped page gives an error instead of a signal.
static bool read_header(uintptr_t address, struct block_header *header) {
    int ends[2];
    if (pipe(ends) != 0) {
        violation("host", "cannot make a pipe");
    }
    bool readable = write(ends[1], (const void *)address, sizeof *header) == sizeof *header &&
                    read(ends[0], header, sizeof *header) == sizeof *header;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

bool is_heap_block(const void *address, size_t length) {
    // A sanitizer replaces the allocator, and can be asked.
    int (*sanitizer_owns)(const void *) = (int (*)(const void *))dlsym(RTLD_DEFAULT, "__sanitizer_get_ownership");
    if (sanitizer_owns) {
        return sanitizer_owns(address);
    }
    struct block_header header;
    uintptr_t header_address = (uintptr_t)address - sizeof header;
    if (!read_header(header_address, &header)) {
        return false;
    }
    size_t size = header.size_and_flags & ~(size_t)FLAG_BITS, page = (size_t)sysconf(_SC_PAGESIZE);
    if (size < length) {
        return false;
    }
    if (header.size_and_flags & MAPPED_FLAG) {
        return header.bytes_before <= MOST_SLACK_BYTES && (header_address - header.bytes_before) % page == 0 &&
               (header_address + size) % page == 0;
    }
    return size - length <= MOST_SLACK_BYTES;
}

#endif
