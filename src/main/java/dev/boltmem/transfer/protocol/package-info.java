/**
 * What brokers say to each other about a transfer. Start at {@code TransferProtocol}. Nothing changes a message once it
 * is made.
 */
package dev.boltmem.transfer.protocol;
