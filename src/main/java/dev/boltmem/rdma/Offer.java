package dev.boltmem.rdma;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;

/** A port that is ready to be paired, as its node describes it to a peer. */
record Offer(String device, long generation, String gid, boolean thunderbolt, boolean reliable) {
    Offer {
        if (!Problem.required("gid", gid).matches("[0-9a-f]{32}")) {
            throw Problem.invalid("gid must be 32 hexadecimal digits, not %s.", Text.quote(gid));
        }
    }
}
