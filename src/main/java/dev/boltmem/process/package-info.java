/**
 * Starts child JVMs and the system's programs. Start at {@code ChildJvm}. These classes share no state.
 */
package dev.boltmem.process;
