/**
 * The destination's side: resolves orders, and keeps their writes, signals and seals in order. Start at
 * {@code Receiver}. Only tasks of the dispatchers' {@code Serial} touch a transfer. Regions are made on the create
 * pool.
 */
package dev.boltmem.transfer.receive;
