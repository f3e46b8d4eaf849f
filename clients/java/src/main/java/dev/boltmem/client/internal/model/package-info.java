/**
 * A model's formats: its files on disk, and its parts, manifest and tar in shared memory. Start at {@code OnDisk} and
 * {@code Manifest}. Nothing here calls the broker, and threads share nothing that changes.
 */
package dev.boltmem.client.internal.model;
