/**
 * Binds the C shim in {@code native/}: memory, sockets, verbs and Apple's frameworks. Start at {@code Shim}. A verbs
 * object belongs to the thread that opened its device. A socket has one reader and one writer at a time.
 */
package dev.boltmem.platform;
