/**
 * JSON to and from a {@code JsonObject}. Start at {@code JsonText}. It has no state.
 */
package dev.boltmem.client.internal.json;
