/**
 * The main class, and the wiring of all parts. Start at {@code Broker}. The main thread starts the parts, and the
 * shutdown hook closes them.
 */
package dev.boltmem.app;
