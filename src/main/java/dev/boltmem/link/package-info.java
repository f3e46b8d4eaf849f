/**
 * The interfaces between a transfer and whatever carries its bytes. Start at {@code Link}. Serial tasks start a batch,
 * and any thread of its link may settle it.
 */
package dev.boltmem.link;
