/**
 * Lets regions and cache entries outlive the broker. The entry class is {@link dev.boltmem.restart.Restarts}; the keeper
 * itself is in {@code keeper}. Any thread may write the journal, whose lock comes after those of regions and the cache.
 */
package dev.boltmem.restart;
