package dev.boltmem.rdma.process;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.RawMemory;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The sending direction. It has the broker hold each requested batch's source, and sends only against credit. */
final class Outflow {
    private static final class Asked {
        final long id;
        final MessagePlan plan;
        final BatchChecksum checksum;
        final boolean probe;

        @Nullable
        MappedSlab slab;

        boolean ready;
        boolean doneSent;
        int total;
        int credit;
        int posted;
        int completed;
        long directBytes;
        long stagedBytes;

        Asked(long id, MessagePlan plan, boolean probe) {
            this.id = id;
            this.plan = plan;
            this.probe = probe;
            checksum = new BatchChecksum(plan);
            total = plan.messages();
        }
    }

    private static final int MAX_BATCHES = 16;

    private final Wiring wiring;
    private final Window window;
    /** Oldest first, and walked by index, which allocates nothing. */
    private final List<Asked> batches = new ArrayList<>();

    private final SplittableRandom probeBytes = new SplittableRandom();
    private long lastProgressNanos;

    Outflow(Wiring wiring) {
        this.wiring = wiring;
        window = new Window(wiring, 1);
    }

    boolean isIdle() {
        return batches.isEmpty();
    }

    boolean awaitsCompletions() {
        return !window.isEmpty();
    }

    void onRequest(long id, ByteBuffer request) throws IOException {
        long lease = request.getLong();
        Asked batch = new Asked(id, MessagePlan.decode(request, wiring.messageBytes()), lease == Wiring.PROBE);
        if (batches.size() == MAX_BATCHES || find(id) != null) {
            throw new ProtocolException("the peer asked for too many batches, or for one twice");
        }
        batches.add(batch);
        if (batch.probe) {
            markReady(batch);
        } else {
            wiring.broker().tell(LinkProtocol.PIN, new LinkProtocol.Pin(wiring.channel(), id, lease));
        }
    }

    void onPinned(LinkProtocol.Pinned pinned, MemoryTable memory) throws IOException {
        Asked batch = requireNonNull(find(pinned.batch()));
        try {
            if (pinned.error() != null) {
                throw pinned.error().toProblem();
            }
            MappedSlab slab = memory.slab(requireNonNull(pinned.slab()));
            batch.plan.locate(slab.memory.address() + pinned.offset(), pinned.size());
            batch.slab = slab;
            markReady(batch);
        } catch (Problem refused) {
            retire(batch);
            wiring.side().sendJson(SideChannel.Type.REFUSED, batch.id, refused.body());
        }
    }

    private void markReady(Asked batch) throws IOException {
        batch.ready = true;
        wiring.side().send(SideChannel.Type.READY, batch.id);
    }

    void onCredit(long id, int credit) throws IOException {
        Asked batch = find(id);
        if (batch == null || credit < batch.credit || credit > batch.total) {
            throw new ProtocolException("the peer granted credit that fits no batch");
        }
        batch.credit = credit;
    }

    /** The batch may have been refused, or sent in full, meanwhile. */
    void onStop(long id) {
        Asked batch = find(id);
        if (batch != null) {
            batch.total = batch.credit;
        }
    }

    void onCompletion(long id) throws IOException {
        for (int i = 0; i < batches.size(); i++) {
            Asked batch = batches.get(i);
            if (batch.completed < batch.posted) {
                window.complete(id, batch.plan.frames(batch.completed++));
                lastProgressNanos = wiring.clock().monotonicTime();
                return;
            }
        }
        throw new IOException("the device completed a send that was never posted");
    }

    /** Posts what there is credit for, sums a slice, and ends what is sent. Returns true if it read any bytes. */
    boolean advance() throws IOException {
        boolean earlierPosted = true;
        for (int i = 0; i < batches.size() && earlierPosted && batches.get(i).ready; i++) {
            postSends(batches.get(i));
            earlierPosted = batches.get(i).posted == batches.get(i).total;
        }
        boolean read = false;
        for (int i = 0; i < batches.size(); i++) {
            Asked batch = batches.get(i);
            read = read || batch.checksum.readSlice(batch.posted);
            if (batch.ready && !batch.doneSent && batch.checksum.covers(batch.total)) {
                batch.doneSent = true;
                wiring.side().send(SideChannel.Type.DONE, batch.id, batch.checksum.value());
            }
        }
        while (!batches.isEmpty() && batches.get(0).doneSent && batches.get(0).completed == batches.get(0).total) {
            retire(batches.get(0));
        }
        return read;
    }

    private @Nullable Asked find(long id) {
        for (int i = 0; i < batches.size(); i++) {
            if (batches.get(i).id == id) {
                return batches.get(i);
            }
        }
        return null;
    }

    private void retire(Asked batch) {
        batches.remove(batch);
        if (!batch.probe) {
            wiring.broker()
                    .tell(
                            LinkProtocol.UNPIN,
                            new LinkProtocol.Unpin(wiring.channel(), batch.id, batch.directBytes, batch.stagedBytes));
        }
    }

    private void postSends(Asked batch) throws IOException {
        MessagePlan plan = batch.plan;
        MappedSlab slab = batch.slab;
        while (batch.posted < batch.credit) {
            int message = batch.posted;
            boolean direct = slab != null && plan.isDirect(message, slab);
            if (!window.hasRoom(plan.frames(message), direct)) {
                return;
            }
            if (window.isEmpty()) {
                lastProgressNanos = wiring.clock().monotonicTime();
            }
            long address = direct ? plan.address(plan.firstPiece(message)) : window.nextSlot();
            long lkey = slab != null && direct ? slab.lkeyAt(address) : window.stagingLkey();
            if (!direct) {
                stage(batch, message, address);
            }
            try {
                long id = window.nextId() | Wiring.SEND_BIT;
                wiring.queuePair().postSend(id, address, plan.frames(message) * LinkProtocol.FRAME_BYTES, lkey);
            } catch (NativeException refusal) {
                window.adaptTo(refusal, direct ? slab : null);
                return;
            }
            window.add(plan.frames(message), direct);
            if (direct) {
                batch.directBytes += plan.size(message);
            } else {
                batch.checksum.readStaged(message, address);
                batch.stagedBytes += plan.size(message);
            }
            batch.posted++;
        }
    }

    private void stage(Asked batch, int message, long staged) {
        MessagePlan plan = batch.plan;
        if (batch.probe) {
            // Fresh bytes each time, so that what an earlier probe left in a receive cannot pass for this one.
            byte[] bytes = new byte[plan.size(message)];
            probeBytes.nextBytes(bytes);
            RawMemory.view(staged, bytes.length).put(bytes);
        } else {
            long to = staged;
            for (int piece = plan.firstPiece(message); piece < plan.endPiece(message); piece++) {
                RawMemory.move(to, plan.address(piece), plan.length(piece));
                to += plan.length(piece);
            }
        }
        // The padding would otherwise carry another region's bytes to the peer.
        RawMemory.zero(
                staged + plan.size(message),
                (long) plan.frames(message) * LinkProtocol.FRAME_BYTES - plan.size(message));
    }

    void checkDeadline() throws IOException {
        // Twice the receiver's, which knows better what went wrong.
        long limit = 2 * wiring.stallTimeoutNanos();
        if (!window.isEmpty() && wiring.clock().monotonicTime() - lastProgressNanos > limit) {
            throw new IOException("no send completed for " + TimeUnit.NANOSECONDS.toMillis(limit) + " ms");
        }
    }
}
