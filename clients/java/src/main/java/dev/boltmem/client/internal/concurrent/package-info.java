/**
 * The client's daemon threads, deadlines and counts of users. Start at {@code Background}. Any thread may call them.
 */
package dev.boltmem.client.internal.concurrent;
