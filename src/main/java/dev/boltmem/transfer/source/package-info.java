/**
 * The source's side: leases on regions that are being read, and copies within this node. Start at {@code Leases}. Any
 * thread may open or read a lease. Large local copies run on the copy pool.
 */
package dev.boltmem.transfer.source;
