/**
 * The link process, a child of the broker that makes the verbs calls for one port. Start at {@code LinkProcess}. One
 * thread makes every call, as Apple's library demands, and owns all state.
 */
package dev.boltmem.rdma.process;
