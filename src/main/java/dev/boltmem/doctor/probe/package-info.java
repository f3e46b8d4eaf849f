/**
 * Calls to drivers, which run in child JVMs as they may crash or hang. Start at {@code ProbeRunner} for the parent's
 * side, and at {@code Steps} for the child's. A child's main thread runs every step. In the parent, a thread reads the
 * child's lines and queues them for the caller.
 */
package dev.boltmem.doctor.probe;
