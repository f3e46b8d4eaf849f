/**
 * The broker's Unix socket, and the holds and mappings that come through it. Start at {@code Session}. Any thread may
 * call it, and a lock lets one exchange run at a time. One daemon thread for each broker follows its events, and the
 * cleaner's thread ends the holds of collected windows.
 */
package dev.boltmem.client.internal.session;
