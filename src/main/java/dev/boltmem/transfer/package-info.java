/**
 * Accepts transfers, sends each to the node of its destination, and reports on it. Start at {@code Transfers}. Any
 * thread may submit one; reports arrive on a peer's reader thread or in a serial task.
 */
package dev.boltmem.transfer;
