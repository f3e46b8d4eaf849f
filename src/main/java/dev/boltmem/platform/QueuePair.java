package dev.boltmem.platform;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;

/** A UC or RC queue pair with a completion queue of its own. Each request has one SGE, and is signalled. */
public final class QueuePair {
    /** The other end. {@code gid} is 32 hex digits. */
    public record Address(String gid, int lid, int qpNumber, int psn) {}

    private static final int POLLED_AT_ONCE = 64;
    private static final int COMPLETION_BYTES = 16;

    static {
        Shim.bind(QueuePair.class);
    }

    private final long completionQueue;
    private final long handle;
    private final int reliable;
    private final long[] numberAndDepths = new long[3];
    private final ByteBuffer completions =
            ByteBuffer.allocateDirect(POLLED_AT_ONCE * COMPLETION_BYTES).order(ByteOrder.nativeOrder());
    private final long completionsAddress = RawMemory.addressOf(completions);
    private int posted;

    QueuePair(long context, long protectionDomain, boolean reliable, int depth) throws IOException {
        this.reliable = reliable ? 1 : 0;
        completionQueue = Shim.check(bm_verbs_create_cq(context, 2 * depth), "ibv_create_cq");
        handle = bm_verbs_create_qp(protectionDomain, completionQueue, this.reliable, depth);
        if (handle < 0) {
            bm_verbs_destroy_cq(completionQueue);
            throw Shim.failure(handle, "ibv_create_qp");
        }
        Shim.check(bm_verbs_query_qp(handle, numberAndDepths), "ibv_query_qp");
    }

    public int number() {
        return (int) numberAndDepths[0];
    }

    /** The smaller of the two depths that the device granted. */
    public int depth() {
        return (int) Math.min(numberAndDepths[1], numberAndDepths[2]);
    }

    public void moveToInit(int access) throws NativeException {
        Shim.check(bm_verbs_to_init(handle, access), "ibv_modify_qp to INIT");
    }

    /** After a failure this queue pair must not be tried again. */
    public void moveToReadyToReceive(Address remote, int mtu, int ownGidIndex, int hopLimit) throws NativeException {
        byte[] gid = HexFormat.of().parseHex(remote.gid());
        if (gid.length != 16) {
            throw new IllegalArgumentException("a GID has 16 bytes, not " + gid.length);
        }
        Shim.check(
                bm_verbs_to_rtr(
                        handle,
                        reliable,
                        mtu,
                        ownGidIndex,
                        hopLimit,
                        gid,
                        remote.lid(),
                        remote.qpNumber(),
                        remote.psn()),
                "ibv_modify_qp to RTR");
    }

    public void moveToReadyToSend(int psn) throws NativeException {
        Shim.check(bm_verbs_to_rts(handle, reliable, psn), "ibv_modify_qp to RTS");
    }

    public void postSend(long id, long address, int length, long lkey) throws IOException {
        Shim.check(bm_verbs_post_send(handle, id, address, length, (int) lkey), "ibv_post_send");
        posted++;
    }

    public void postReceive(long id, long address, int length, long lkey) throws IOException {
        Shim.check(bm_verbs_post_receive(handle, id, address, length, (int) lkey), "ibv_post_recv");
        posted++;
    }

    /** Returns how many completions there are. Each can be read by its index until the next poll. */
    public int poll() throws IOException {
        int count = Shim.check(bm_verbs_poll(completionQueue, completionsAddress, POLLED_AT_ONCE), "ibv_poll_cq");
        posted -= count;
        return count;
    }

    /** Whether any request's completion has yet to be polled. */
    public boolean hasPosted() {
        return posted > 0;
    }

    public long completedId(int index) {
        return completions.getLong(index * COMPLETION_BYTES);
    }

    /** An {@code ibv_wc_status}; 0 is success. */
    public int completedStatus(int index) {
        return completions.getInt(index * COMPLETION_BYTES + 8);
    }

    public int completedLength(int index) {
        return completions.getInt(index * COMPLETION_BYTES + 12);
    }

    /** Every posted request then completes, with an error. */
    public void moveToError() throws NativeException {
        Shim.check(bm_verbs_to_err(handle), "ibv_modify_qp to ERR");
    }

    /** Once this returns, no posted request can touch memory. The completion queue is left to the process's exit. */
    public void destroyQueues() throws IOException {
        Shim.check(bm_verbs_destroy_qp(handle), "ibv_destroy_qp");
    }

    /** With its completion queue, for a process that lives on. */
    public void destroy() throws IOException {
        destroyQueues();
        Shim.check(bm_verbs_destroy_cq(completionQueue), "ibv_destroy_cq");
    }

    private static native long bm_verbs_create_cq(long context, int entries);

    private static native int bm_verbs_destroy_cq(long cq);

    private static native long bm_verbs_create_qp(long pd, long cq, int reliable, int depth);

    private static native int bm_verbs_destroy_qp(long qp);

    private static native int bm_verbs_query_qp(long qp, long[] out);

    private static native int bm_verbs_to_init(long qp, int access);

    private static native int bm_verbs_to_rtr(
            long qp, int reliable, int mtu, int ownGidIndex, int hopLimit, byte[] gid, int lid, int qpNumber, int psn);

    private static native int bm_verbs_to_rts(long qp, int reliable, int psn);

    private static native int bm_verbs_to_err(long qp);

    private static native int bm_verbs_post_send(long qp, long id, long address, int size, int lkey);

    private static native int bm_verbs_post_receive(long qp, long id, long address, int size, int lkey);

    private static native int bm_verbs_poll(long cq, long out, int room);
}
