/**
 * The TCP link. Start at {@code TcpService}. Each stream has a thread at both ends, which moves one batch at a time.
 */
package dev.boltmem.tcp;
