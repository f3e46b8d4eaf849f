/**
 * The commands that load, list and unload models. Start at {@code LoadCommand}. They run on the main thread, which the
 * shutdown hook interrupts to end a load.
 */
package dev.boltmem.cli.model;
