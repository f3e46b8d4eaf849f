/**
 * Frames and calls over a socket, for workers, peers and link processes. Start at {@code Rpc}. Handlers run on the
 * connection's reader thread, and must not block; any thread may send.
 */
package dev.boltmem.wire;
