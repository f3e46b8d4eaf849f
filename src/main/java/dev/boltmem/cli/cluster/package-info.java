/**
 * The commands that show nodes and links, and that copy between them. Start at {@code TransferCommand}. They run on the
 * main thread, and the shutdown hook cancels a running copy.
 */
package dev.boltmem.cli.cluster;
