/**
 * Puts a sealed region or a model on many nodes, by transfers along a spanning tree. Start at {@code Broadcasts}. Each
 * node's delivery has a thread, which may block.
 */
package dev.boltmem.broadcast;
