/**
 * The prefix cache: immutable entries in memory, on disk and on peers. Start at {@link dev.boltmem.cache.PrefixCache}.
 * A lookup blocks its caller's thread. Each tier guards its index with its own monitor, the threads "cache-read" read
 * files, and only the thread "cache-write" adds them.
 */
package dev.boltmem.cache;
