// The memory behind a buffer or a surface.
#pragma once

#include "runtime.h"

enum backing {
    SAME_ADDRESS, // the caller's pages
    REMAPPED,     // the caller's pages, seen at another address
    OWN_PAGES,    // fresh zeros: the framework's own memory, or a copy of a slab that should have been wrapped
};

struct pages {
    char *wrapped, *base, *mapping;
    size_t size, mapping_size;
};

// `wrapped` is NULL when the framework allocates. Reports a violation, and fails, unless it is whole pages.
bool open_pages(struct pages *pages, char *wrapped, size_t size, enum backing backing);

// Reports a violation if the caller's pages were unmapped first.
void close_pages(struct pages *pages);
