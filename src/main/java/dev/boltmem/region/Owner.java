package dev.boltmem.region;

/** A worker's connection. The regions that it made end with it, unless they are kept. */
public record Owner(String worker, long pid) {}
