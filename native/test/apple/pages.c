#include "pages.h"

#include <stdlib.h>
#include <sys/mman.h>

#ifdef __APPLE__
#include <mach/mach.h>

static void remap(char *to, char *from, size_t size) {
    vm_address_t address = (vm_address_t)to;
    vm_prot_t current, most;
    if (vm_remap(mach_task_self(), &address, size, 0, VM_FLAGS_FIXED | VM_FLAGS_OVERWRITE, mach_task_self(),
                 (vm_address_t)from, FALSE, &current, &most, VM_INHERIT_NONE) != KERN_SUCCESS) {
        abort();
    }
}
#else
static void remap(char *to, char *from, size_t size) {
    if (mremap(from, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED) abort();
}
#endif

bool open_pages(struct pages *pages, char *wrapped, size_t size, enum backing backing) {
    if (size == 0 || (wrapped && ((uintptr_t)wrapped | size) % PAGE_BYTES != 0)) {
        runtime->violation("alignment", "%zu bytes at %p", size, (void *)wrapped);
        return false;
    }
    *pages = (struct pages){.wrapped = wrapped, .base = wrapped, .size = size};
    if (wrapped && backing == SAME_ADDRESS) return true;
    // Linux aligns to 4 KiB only.
    pages->mapping_size = size + PAGE_BYTES;
    pages->mapping = mmap(NULL, pages->mapping_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (pages->mapping == MAP_FAILED) abort();
    pages->base = pages->mapping + -(uintptr_t)pages->mapping % PAGE_BYTES;
    if (wrapped && backing == REMAPPED) remap(pages->base, wrapped, size);
    return true;
}

void close_pages(struct pages *pages) {
    if (pages->wrapped && msync(pages->wrapped, PAGE_BYTES, MS_ASYNC) != 0) {
        runtime->violation("unmapped_first", "the pages at %p went before their wrapper", (void *)pages->wrapped);
    }
    if (pages->mapping) munmap(pages->mapping, pages->mapping_size);
}
