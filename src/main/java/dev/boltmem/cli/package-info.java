/**
 * The command line. Start at {@code Cli}, which picks one command and runs it on the main thread. The commands are in
 * the sub-packages, but for {@code service}.
 */
package dev.boltmem.cli;
