/**
 * Regions, the holds that keep their bytes from reuse, and waits for their signals. Start at {@code Regions}. Any
 * thread may call it. Each region has a lock, and its watchers run on the thread that changed it.
 */
package dev.boltmem.region;
