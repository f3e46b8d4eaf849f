#pragma once

#include "base.h"

// Whether `address` came from malloc or posix_memalign, for a block of about `length` bytes.
INTERNAL bool is_heap_block(const void *address, size_t length);
