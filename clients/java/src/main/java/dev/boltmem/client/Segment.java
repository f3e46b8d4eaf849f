package dev.boltmem.client;

/** A run of bytes that a transfer copies. */
public record Segment(long sourceOffset, long destinationOffset, long length) {}
