/**
 * The Java client. Start at {@code Broker}. Any number of threads may share each public object. Calls run on the
 * caller's thread; daemon threads follow the broker's events, fill a model's parts and run the asynchronous waits. The
 * packages under {@code internal} are no part of the API.
 */
package dev.boltmem.client;
