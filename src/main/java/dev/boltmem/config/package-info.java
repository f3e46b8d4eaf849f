/**
 * Reads and checks the settings. Start at {@code BoltmemProperties}. It runs once, on the thread that starts the
 * broker.
 */
package dev.boltmem.config;
