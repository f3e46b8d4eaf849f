/**
 * The command that measures the links to a peer. Start at {@code BenchCommand}. It runs on the main thread; only
 * {@code BenchRegions}, which has a lock, is also used by the shutdown hook.
 */
package dev.boltmem.cli.bench;
