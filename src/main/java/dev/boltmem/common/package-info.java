/**
 * Errors, limits, sizes and JSON, which every part of the broker uses. Start at {@code Problem}. Any thread may use
 * these classes.
 */
package dev.boltmem.common;
