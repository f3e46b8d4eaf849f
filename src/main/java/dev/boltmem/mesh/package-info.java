/**
 * The cluster's topology, and tunnels to nodes that cannot be dialled. Start at {@code Topology}. Peers' reader threads
 * and the timer thread change it under its lock. Each tunnel has threads of its own.
 */
package dev.boltmem.mesh;
