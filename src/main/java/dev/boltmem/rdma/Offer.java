package dev.boltmem.rdma;

/** A port that is ready to be paired, as its node describes it to a peer. */
record Offer(String device, long generation, String gid, boolean thunderbolt, boolean reliable) {}
