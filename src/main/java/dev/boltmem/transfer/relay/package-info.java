/**
 * Passes batches through nodes between a source and a destination that share no cable. Start at {@code Relay}. The
 * relay's thread allocates staging regions, and serial tasks fill them.
 */
package dev.boltmem.transfer.relay;
