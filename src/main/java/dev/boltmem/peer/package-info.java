/**
 * Finds, authenticates and keeps a session with each other broker. Start at {@code Peers}. Each session has a reader
 * thread, and each listed address a dialling thread. The lock of {@code Peers} guards the list.
 */
package dev.boltmem.peer;
