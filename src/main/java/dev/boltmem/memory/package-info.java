/**
 * Makes slabs and cuts ranges from them. Start at {@code Allocator}. Its lock guards the free ranges, so any thread may
 * call it. The scrubber's thread zeroes freed pages, and that of {@code IdleSlabs} retires empty slabs.
 */
package dev.boltmem.memory;
