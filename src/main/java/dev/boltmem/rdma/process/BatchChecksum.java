package dev.boltmem.rdma.process;

import dev.boltmem.platform.Checksum;

/**
 * One batch's CRC32C. A direct message stays where it is, so it can be read after the device has been given more work,
 * and a pause at one end of the link need not stop the other.
 */
final class BatchChecksum {
    /** Well under a window, so that the device is served again before it runs dry. */
    private static final int SLICE_BYTES = 512 << 10;

    private final MessagePlan plan;
    private final Checksum checksum = new Checksum();
    private int messagesRead;

    BatchChecksum(MessagePlan plan) {
        this.plan = plan;
    }

    /** Whether it has read this many messages. */
    boolean covers(int messages) {
        return messagesRead == messages;
    }

    /** Reads one slice more of the first so many messages. Returns false if it had read them all. */
    boolean readSlice(int messages) {
        int bytes = 0;
        while (messagesRead < messages && bytes < SLICE_BYTES) {
            bytes += plan.size(messagesRead);
            readNextDirect();
        }
        return bytes > 0;
    }

    /** A staged message cannot wait, since its slot is used again. */
    void readStaged(int message, long address) {
        while (messagesRead < message) {
            readNextDirect();
        }
        checksum.add(address, plan.size(messagesRead++));
    }

    private void readNextDirect() {
        checksum.add(plan.address(plan.firstPiece(messagesRead)), plan.size(messagesRead));
        messagesRead++;
    }

    int value() {
        return checksum.value();
    }
}
