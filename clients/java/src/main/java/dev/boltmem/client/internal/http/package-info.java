/**
 * Calls to the REST API, over kept-alive connections. Start at {@code Http}, which any thread may call. One thread at a
 * time uses an exchange and its connection, and any may close the connection.
 */
package dev.boltmem.client.internal.http;
