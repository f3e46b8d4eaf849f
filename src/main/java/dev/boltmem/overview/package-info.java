/**
 * Gathers what every node says of itself, for the status page. Start at {@link dev.boltmem.overview.Overview}. Any thread
 * may call it, and the thread {@code overview} alone reads this node's parts for it.
 */
package dev.boltmem.overview;
