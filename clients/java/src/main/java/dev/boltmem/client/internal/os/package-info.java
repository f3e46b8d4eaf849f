/**
 * The C library's sockets and mappings, through JNA. Start at {@code UnixSocket}. One thread at a time uses a socket,
 * and any may hang it up.
 */
package dev.boltmem.client.internal.os;
