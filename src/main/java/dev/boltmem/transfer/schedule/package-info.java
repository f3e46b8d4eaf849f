/**
 * Splits transfers into batches, and shares the links among them. Start at {@code Dispatchers}. Only tasks of its
 * {@code Serial} touch its state.
 */
package dev.boltmem.transfer.schedule;
