/**
 * What the commands share: connecting, exit codes, and taking back unfinished work. Start at {@code BrokerCommand}. It
 * runs on the main thread; only {@code Undo}, which has a lock, is also used by the shutdown hook.
 */
package dev.boltmem.cli.command;
