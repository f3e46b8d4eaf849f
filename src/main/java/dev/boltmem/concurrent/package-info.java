/**
 * Threads, timers and callbacks. Start at {@code Serial}. Any thread may submit a task; tasks of {@code Serial} and
 * {@code Timers} must not block.
 */
package dev.boltmem.concurrent;
