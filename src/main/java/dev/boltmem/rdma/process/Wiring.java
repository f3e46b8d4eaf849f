package dev.boltmem.rdma.process;

import dev.boltmem.platform.QueuePair;
import io.micrometer.core.instrument.Clock;

/** What both directions of a connected channel work with. */
record Wiring(
        long channel,
        QueuePair queuePair,
        SideChannel side,
        BrokerSocket broker,
        Staging staging,
        int messageBytes,
        int windowFrames,
        Clock clock,
        long stallTimeoutNanos) {

    /** The lease of a batch that tests the link. The sender makes its bytes up. */
    static final long PROBE = -1;

    /** Marks a send's request id, as both directions share one completion queue. */
    static final long SEND_BIT = 1L << 62;
}
