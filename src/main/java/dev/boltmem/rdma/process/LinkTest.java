package dev.boltmem.rdma.process;

import dev.boltmem.common.Sizes;
import java.io.IOException;

/**
 * Tests one direction of a fresh queue pair: one message of each size up to the largest, then a full window of those.
 * Going up finds the largest size that works with one lost message, and each loss costs a queue pair.
 */
final class LinkTest {
    private final Inflow inflow;
    private final int messageBytes;
    private int passedBytes;
    private int tryingBytes;
    private boolean tryingFullWindow;
    private boolean passed;

    LinkTest(Inflow inflow, int messageBytes) {
        this.inflow = inflow;
        this.messageBytes = messageBytes;
    }

    /** Call when the inflow is idle, which means that the last step passed. Returns true when all have. */
    boolean step() throws IOException {
        if (tryingFullWindow) {
            passed = true;
        } else if (tryingBytes == messageBytes) {
            tryingFullWindow = true;
            inflow.probe(messageBytes, inflow.messagesInFullWindow());
        } else {
            passedBytes = tryingBytes;
            tryingBytes = Math.max(LinkProtocol.FRAME_BYTES, 2 * tryingBytes);
            inflow.probe(tryingBytes, 1);
        }
        return passed;
    }

    boolean hasPassed() {
        return passed;
    }

    /** After a failure, the size to try next; 0 if not even the smallest arrived. */
    int workingMessageBytes() {
        return passed ? 0 : passedBytes;
    }

    String describeStep() {
        return "The test with " + (tryingFullWindow ? "a full window of messages" : "one message") + " of "
                + Sizes.format(tryingBytes) + " from the peer failed";
    }
}
