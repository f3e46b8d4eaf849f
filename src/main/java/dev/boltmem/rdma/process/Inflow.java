package dev.boltmem.rdma.process;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Batch;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.RawMemory;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The receiving direction. It asks for batches, posts receives for one batch at a time, and grants credit for them.
 * UC loses silently and then fills the wrong receives, so a batch counts only when its CRC32C matches the sender's.
 */
final class Inflow {
    private static final class Wanted {
        final long id;
        final MessagePlan plan;
        final BatchChecksum checksum;
        /** Null for a probe. */
        final @Nullable MappedSlab slab;

        boolean ready;
        boolean stopped;
        int total;
        int posted;
        int credited;
        int completed;
        long directBytes;
        long stagedBytes;

        @Nullable
        Integer sentChecksum;

        Wanted(long id, MessagePlan plan, @Nullable MappedSlab slab) {
            this.id = id;
            this.plan = plan;
            this.slab = slab;
            checksum = new BatchChecksum(plan);
            total = plan.messages();
        }
    }

    private static final long MOVING_NOTICE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long STOPPED_STALL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Wiring wiring;
    private final Window window;
    /** Oldest first, and walked by index, which allocates nothing. */
    private final List<Wanted> batches = new ArrayList<>();

    private long lastProbeId;
    private long lastProgressNanos;
    private long lastNoticeNanos;
    private int uncreditedFrames;

    Inflow(Wiring wiring) {
        this.wiring = wiring;
        lastProgressNanos = wiring.clock().monotonicTime();
        window = new Window(wiring, 0);
    }

    boolean isIdle() {
        return batches.isEmpty();
    }

    boolean awaitsCompletions() {
        return !window.isEmpty();
    }

    long quietNanos() {
        return wiring.clock().monotonicTime() - lastProgressNanos;
    }

    int messagesInFullWindow() {
        return window.depthFrames() * LinkProtocol.FRAME_BYTES / wiring.messageBytes();
    }

    void fetch(LinkProtocol.Fetch order, MappedSlab slab) throws IOException {
        MessagePlan plan =
                MessagePlan.cut(order.pieces(), slab.memory.address() + order.offset(), slab, wiring.messageBytes());
        request(new Wanted(order.batch(), plan, slab), order.lease());
    }

    /** A probe that fails its check fails the channel. */
    void probe(int messageBytes, int count) throws IOException {
        request(new Wanted(--lastProbeId, MessagePlan.probe(messageBytes, count), null), Wiring.PROBE);
    }

    private void request(Wanted batch, long lease) throws IOException {
        if (batches.isEmpty()) {
            lastProgressNanos = wiring.clock().monotonicTime();
        }
        batches.add(batch);
        ByteBuffer body = wiring.side().begin(SideChannel.Type.REQUEST, batch.id, 8 + batch.plan.encodedBytes());
        batch.plan.encode(body.putLong(lease));
        wiring.side().sendBegun();
    }

    /** Posted receives cannot be taken back, so the batch ends with them, and they are drained. */
    void stop(long id) throws IOException {
        Wanted batch = find(id);
        if (batch != null && !batch.stopped) {
            grantCredit(batch);
            batch.stopped = true;
            batch.total = batch.posted;
            wiring.side().send(SideChannel.Type.STOP, id);
        }
    }

    void onReady(long id) throws IOException {
        expect(id).ready = true;
    }

    void onRefused(long id, Problem.Body why) throws IOException {
        Wanted batch = expect(id);
        if (batch.ready || batch.slab == null) {
            throw new ProtocolException("the peer refused a batch that it had to send");
        }
        batches.remove(batch);
        report(batch, why);
    }

    void onDone(long id, int sentChecksum) throws IOException {
        expect(id).sentChecksum = sentChecksum;
    }

    void onCompletion(long id, int length) throws IOException {
        Wanted batch = arriving();
        if (batch == null || batch.completed == batch.posted) {
            throw new IOException("the device completed a receive that was never posted");
        }
        MessagePlan plan = batch.plan;
        int message = batch.completed++;
        long staged = window.complete(id, plan.frames(message));
        if (length != plan.frames(message) * LinkProtocol.FRAME_BYTES) {
            throw new IOException("a message of " + length + " bytes arrived for a receive of "
                    + plan.frames(message) * LinkProtocol.FRAME_BYTES + ", so one was lost");
        }
        if (staged == 0) {
            batch.directBytes += plan.size(message);
        } else {
            batch.checksum.readStaged(message, staged);
            batch.stagedBytes += plan.size(message);
            if (batch.slab != null) {
                scatter(plan, message, staged);
            }
        }
        lastProgressNanos = wiring.clock().monotonicTime();
        if (batch.slab != null && lastProgressNanos - lastNoticeNanos > MOVING_NOTICE_NANOS) {
            lastNoticeNanos = lastProgressNanos;
            wiring.broker().tell(LinkProtocol.MOVING, new LinkProtocol.BatchRef(wiring.channel(), batch.id));
        }
    }

    private static void scatter(MessagePlan plan, int message, long staged) {
        long from = staged;
        for (int piece = plan.firstPiece(message); piece < plan.endPiece(message); piece++) {
            RawMemory.move(plan.address(piece), from, plan.length(piece));
            from += plan.length(piece);
        }
    }

    /** The one batch that may have receives posted: all before it have arrived in full. */
    private @Nullable Wanted arriving() {
        for (int i = 0; i < batches.size(); i++) {
            if (batches.get(i).completed < batches.get(i).total) {
                return batches.get(i);
            }
        }
        return null;
    }

    /** Posts what there is room for, checks a slice, and ends what is checked. Returns true if it read any bytes. */
    boolean advance() throws IOException {
        Wanted arriving = arriving();
        if (arriving != null && arriving.ready && !wouldOverwriteUnchecked(arriving)) {
            postReceives(arriving);
        }
        boolean read = false;
        for (int i = 0; i < batches.size() && !read; i++) {
            read = batches.get(i).checksum.readSlice(batches.get(i).completed);
        }
        while (!batches.isEmpty()) {
            Wanted oldest = batches.get(0);
            if (oldest.sentChecksum == null || !oldest.checksum.covers(oldest.total)) {
                break;
            }
            batches.remove(0);
            finish(oldest, oldest.sentChecksum == oldest.checksum.value());
        }
        return read;
    }

    /** Two transfers may have one destination. */
    private boolean wouldOverwriteUnchecked(Wanted batch) {
        for (int i = 0; !batches.get(i).equals(batch); i++) {
            Wanted earlier = batches.get(i);
            if (!earlier.checksum.covers(earlier.total) && earlier.plan.mayOverlap(batch.plan)) {
                return true;
            }
        }
        return false;
    }

    private void postReceives(Wanted batch) throws IOException {
        MessagePlan plan = batch.plan;
        MappedSlab slab = batch.slab;
        while (batch.posted < batch.total) {
            int frames = plan.frames(batch.posted);
            boolean direct = slab != null && plan.isDirect(batch.posted, slab);
            if (!window.hasRoom(frames, direct)) {
                break;
            }
            long address = direct ? plan.address(plan.firstPiece(batch.posted)) : window.nextSlot();
            long lkey = slab != null && direct ? slab.lkeyAt(address) : window.stagingLkey();
            try {
                wiring.queuePair().postReceive(window.nextId(), address, frames * LinkProtocol.FRAME_BYTES, lkey);
            } catch (NativeException refusal) {
                window.adaptTo(refusal, direct ? slab : null);
                break;
            }
            window.add(frames, direct);
            batch.posted++;
            uncreditedFrames += frames;
        }
        // A write for every message would cost more than the message. But the sender must never run dry.
        boolean senderRunsLow = 2 * (batch.credited - batch.completed) <= batch.posted - batch.completed;
        if (batch.posted == batch.total || senderRunsLow || 4 * uncreditedFrames >= window.depthFrames()) {
            grantCredit(batch);
        }
    }

    private void grantCredit(Wanted batch) throws IOException {
        if (batch.credited < batch.posted) {
            batch.credited = batch.posted;
            uncreditedFrames = 0;
            wiring.side().send(SideChannel.Type.CREDIT, batch.id, batch.credited);
        }
    }

    private void finish(Wanted batch, boolean intact) throws IOException {
        lastProgressNanos = wiring.clock().monotonicTime();
        if (batch.slab == null) {
            if (!intact) {
                throw new IOException("a test message arrived damaged");
            }
        } else if (batch.stopped) {
            report(
                    batch,
                    Problem.of(Code.LINK_FAILED, "The batch was no longer wanted.")
                            .body());
        } else {
            report(batch, intact ? null : Batch.checksumMismatch("RDMA").body());
        }
    }

    private void report(Wanted batch, Problem.@Nullable Body error) {
        wiring.broker()
                .tell(
                        LinkProtocol.FETCHED,
                        new LinkProtocol.Fetched(
                                wiring.channel(), batch.id, error, batch.directBytes, batch.stagedBytes));
    }

    /** A dead peer, and a lost message, show only as silence. */
    void checkDeadline() throws IOException {
        if (batches.isEmpty()) {
            return;
        }
        boolean someoneWaits = batches.stream().anyMatch(each -> each.stopped);
        long limit = Math.min(wiring.stallTimeoutNanos(), someoneWaits ? STOPPED_STALL_NANOS : Long.MAX_VALUE);
        if (quietNanos() > limit) {
            int waiting = batches.stream()
                    .mapToInt(each -> each.posted - each.completed)
                    .sum();
            throw new IOException("nothing arrived for " + TimeUnit.NANOSECONDS.toMillis(limit) + " ms, with " + waiting
                    + " receives posted: a message was lost, or the peer is silent");
        }
    }

    private @Nullable Wanted find(long id) {
        for (int i = 0; i < batches.size(); i++) {
            if (batches.get(i).id == id) {
                return batches.get(i);
            }
        }
        return null;
    }

    private Wanted expect(long id) throws ProtocolException {
        Wanted batch = find(id);
        if (batch == null) {
            throw new ProtocolException("the peer spoke of batch " + id + ", which was not asked for");
        }
        return batch;
    }
}
