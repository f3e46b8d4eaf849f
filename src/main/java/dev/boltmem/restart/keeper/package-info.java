/**
 * The keeper, a process that holds descriptors while no broker does, and the ways to talk to it. It knows nothing of
 * regions. Its entry class is {@link dev.boltmem.restart.keeper.Keeper}, which has a thread for each caller.
 */
package dev.boltmem.restart.keeper;
