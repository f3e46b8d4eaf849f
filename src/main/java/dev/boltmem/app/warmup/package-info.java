/**
 * Makes the first calls and later starts quick. Start at {@code WarmUp}, whose one thread does it all. Of the real
 * broker it touches only the allocator.
 */
package dev.boltmem.app.warmup;
