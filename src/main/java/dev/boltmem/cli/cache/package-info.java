/** The command that shows and clears the prefix cache, {@code CacheCommand}. It runs on the main thread. */
package dev.boltmem.cli.cache;
