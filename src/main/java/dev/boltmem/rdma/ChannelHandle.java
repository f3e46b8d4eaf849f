package dev.boltmem.rdma;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.link.Batch;
import dev.boltmem.memory.Range;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.region.Hold;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The broker's side of one channel: the batches that it is fetching, and the sources that it is sending. */
final class ChannelHandle {
    /** Above the link process's own wait for a stopped batch to drain. */
    private static final long UNWANTED_TIMEOUT_MS = 3000;

    private final long id;
    private final LinkChild child;
    private final RdmaLink link;
    private final Pairing.Context context;
    private final Map<Long, Batch> batches = new ConcurrentHashMap<>();
    private final Set<Long> stopped = ConcurrentHashMap.newKeySet();
    private final Map<Long, Hold> pins = new ConcurrentHashMap<>();
    private final AtomicLong lastBatch = new AtomicLong();
    private final AtomicReference<@Nullable String> downReason = new AtomicReference<>();
    private volatile @Nullable Long upSinceNanos;
    private volatile long lastHeardNanos;
    private volatile boolean settled;
    private volatile @Nullable Descriptor ownCopy;

    ChannelHandle(long id, LinkChild child, RdmaLink link, Pairing.Context context) {
        this.id = id;
        this.child = child;
        this.link = link;
        this.context = context;
    }

    /** Hands the side channel to the link process. */
    void connect(NativeSocket sideChannel, boolean reliable, int messageBytes) {
        ownCopy = sideChannel.descriptor();
        child.rpc.tell(LinkProtocol.CONNECT, new LinkProtocol.Connect(id, reliable, messageBytes), ownCopy);
    }

    /** Not as soon as it is sent: macOS may close a socket whose only reference is in flight. */
    private void closeOwnCopy() {
        Descriptor descriptor = ownCopy;
        if (descriptor != null) {
            descriptor.close();
        }
    }

    void disconnect(String reason) {
        child.rpc.tell(LinkProtocol.DISCONNECT, new LinkProtocol.Disconnect(id, reason));
    }

    void fetch(Batch batch) {
        long number = lastBatch.incrementAndGet();
        if (batches.isEmpty()) {
            heard();
        }
        batches.put(number, batch);
        if (settled) {
            failBatches();
            return;
        }
        Range range = batch.destination().range();
        child.rpc.tell(
                LinkProtocol.FETCH,
                new LinkProtocol.Fetch(id, number, batch.lease(), range.slab().id(), range.offset(), batch.pieces()));
        Futures.onEnd(batch.unwanted(), () -> stop(number));
    }

    private void stop(long number) {
        if (batches.containsKey(number)) {
            // Its time to answer starts now. Killing it for a silence before this would skip its teardown.
            heard();
            stopped.add(number);
            child.rpc.tell(LinkProtocol.STOP, new LinkProtocol.BatchRef(id, number));
        }
    }

    void onUp(LinkProtocol.ChannelUp up) {
        closeOwnCopy();
        upSinceNanos = context.clock().monotonicTime();
        link.channelUp(this, up.messageBytes());
    }

    void onMoving(LinkProtocol.BatchRef moving) {
        heard();
        // The batches behind it are waiting their turn, not stalled.
        batches.values().forEach(Batch::progressed);
    }

    void onFetched(LinkProtocol.Fetched fetched) {
        heard();
        link.port.metrics.count("received", fetched.directBytes(), fetched.stagedBytes());
        Batch batch = batches.remove(fetched.batch());
        if (batch != null && fetched.error() == null) {
            batch.succeed();
        } else if (batch != null) {
            batch.fail(requireNonNull(fetched.error()).toProblem());
        }
    }

    void onPin(LinkProtocol.Pin pin) {
        LinkProtocol.Pinned pinned;
        try {
            Hold source = context.sources().pin(pin.lease());
            pins.put(pin.batch(), source);
            Range range = source.range();
            pinned = new LinkProtocol.Pinned(
                    id,
                    pin.batch(),
                    range.slab().id(),
                    range.offset(),
                    source.region().size(),
                    null);
        } catch (Problem refused) {
            pinned = new LinkProtocol.Pinned(id, pin.batch(), null, 0, 0, refused.body());
        }
        child.rpc.tell(LinkProtocol.PINNED, pinned);
    }

    void onUnpin(LinkProtocol.Unpin unpin) {
        link.port.metrics.count("sent", unpin.directBytes(), unpin.stagedBytes());
        unpin(unpin.batch());
    }

    private void unpin(long batch) {
        Hold source = pins.remove(batch);
        if (source != null) {
            source.close();
        }
    }

    void onDown(LinkProtocol.ChannelDown down) {
        link.stepDownTo(down.workingMessageBytes());
        markDown(down.reason());
    }

    /** Takes the link out of use. Its batches wait until no receive can land. */
    void markDown(String reason) {
        if (downReason.compareAndSet(null, reason)) {
            link.channelDown(this, reason, upSinceNanos != null);
            closeOwnCopy();
        }
    }

    /** Call once the queue pair is destroyed or its process reaped. */
    void settleAll() {
        settled = true;
        List.copyOf(pins.keySet()).forEach(this::unpin);
        failBatches();
    }

    /**
     * For a process that cannot be killed, whose receives may land at any time. Their regions fail, so that nobody
     * trusts or rewrites them, and stay held until it has gone. The transfers can then end.
     */
    void failBatchesAfter(CompletableFuture<?> reaped) {
        for (Batch batch : batches.values()) {
            Hold untilReaped = context.holds().share(batch.destination());
            Futures.onEnd(reaped, untilReaped::close);
            untilReaped
                    .region()
                    .failUnlessSealed("The link process of " + child.device
                            + " cannot be killed and may still write to it. The machine needs a reboot.");
        }
        failBatches();
    }

    private void failBatches() {
        for (long number : List.copyOf(batches.keySet())) {
            Batch batch = batches.remove(number);
            if (batch != null) {
                batch.fail(
                        Problem.of(Code.LINK_FAILED, "The RDMA link on %s failed. %s", child.device, downReason.get()));
            }
        }
    }

    private void heard() {
        lastHeardNanos = context.clock().monotonicTime();
    }

    boolean isStuck(long hangTimeoutMs) {
        stopped.retainAll(batches.keySet());
        long limitMs = stopped.isEmpty() ? hangTimeoutMs : UNWANTED_TIMEOUT_MS;
        return !batches.isEmpty()
                && TimeUnit.NANOSECONDS.toMillis(context.clock().monotonicTime() - lastHeardNanos) > limitMs;
    }

    long upNanos() {
        Long since = upSinceNanos;
        return since == null ? 0 : context.clock().monotonicTime() - since;
    }
}
