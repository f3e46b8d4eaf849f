/**
 * A command's input and output: streams, tables and the progress bar. Start at {@code Streams}. The main thread writes
 * them, and so does the shutdown hook after a signal.
 */
package dev.boltmem.cli.terminal;
