/**
 * Serves local workers on the Unix socket. Start at {@code WorkerServer}. Each worker has a thread, which alone touches
 * its {@code WorkerSession}. Other connections have none while they are idle: {@code IdleSockets} watches them all.
 */
package dev.boltmem.worker;
