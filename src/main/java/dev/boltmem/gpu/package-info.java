/**
 * Wraps each slab as a Metal buffer and an IOSurface, where those exist. Start at {@code FrameworkRegistrar}. The
 * thread that makes or retires a slab calls it.
 */
package dev.boltmem.gpu;
