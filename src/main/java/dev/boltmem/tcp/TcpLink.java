package dev.boltmem.tcp;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/** Fetches batches from a peer over whichever of its streams is free. */
final class TcpLink implements Link {
    private static final long MAX_BATCH_BYTES = 8 * Sizes.MIB;

    /** An unwanted batch gets this long to finish, which saves its stream. */
    private static final long GRACE_MS = 250;

    private final Peer peer;
    private final Timers timers;
    private final BlockingQueue<Batch> queued = new LinkedBlockingQueue<>(2 * TcpService.MAX_STREAMS + 1);
    private final AtomicInteger streams = new AtomicInteger();
    private final AtomicInteger clearStreams = new AtomicInteger();

    TcpLink(Peer peer, Timers timers) {
        this.peer = peer;
        this.timers = timers;
    }

    @Override
    public Transport transport() {
        return Transport.TCP;
    }

    /** Batches wait for a stream that is being dialled, so the link is usable for as long as the session is. */
    @Override
    public boolean isUp() {
        return peer.isAlive();
    }

    @Override
    public int window() {
        return Math.min(streams.get(), TcpService.MAX_STREAMS) + 1;
    }

    /** A transfer of a few MiB is shared among the streams too. */
    @Override
    public BatchLimit batchLimit(long transferBytes) {
        long share = Sizes.roundUp(Math.max(1, transferBytes / Math.max(1, streams.get())), Sizes.MIB);
        return new BatchLimit(Math.min(MAX_BATCH_BYTES, share), StreamFormat.MAX_PIECES);
    }

    @Override
    public View view() {
        int open = streams.get();
        return new View(
                Transport.TCP,
                open > 0 ? "up" : "down",
                open > 0 ? null : "No data stream is connected.",
                open,
                null,
                null,
                null,
                null,
                open > 0 && clearStreams.get() == 0);
    }

    @Override
    public void fetch(Batch batch) {
        if (!queued.offer(batch)) {
            batch.fail(failure("too many batches are queued"));
            return;
        }
        Futures.onEnd(batch.unwanted(), () -> {
            if (queued.remove(batch)) {
                batch.fail(failure("the batch was no longer wanted"));
            }
        });
        if (!peer.isAlive()) {
            failQueued();
        }
    }

    void failQueued() {
        for (Batch batch = queued.poll(); batch != null; batch = queued.poll()) {
            batch.fail(peer.rpc().ended().join());
        }
    }

    /** Fetches on the calling thread until the stream fails or is no longer current. */
    void fetchOver(NativeSocket socket, BooleanSupplier current) throws IOException {
        BatchFetcher fetcher = new BatchFetcher(socket, "TCP from " + peer.node());
        int clear = socket.isEncrypted() ? 0 : 1;
        clearStreams.addAndGet(clear);
        streams.incrementAndGet();
        peer.linksChanged();
        try {
            while (current.getAsBoolean()) {
                Batch batch = queued.poll(StreamFormat.KEEP_ALIVE_MS, TimeUnit.MILLISECONDS);
                if (batch != null) {
                    fetchOne(batch, fetcher, socket);
                } else if (fetcher.isClosedAtOtherEnd()) {
                    return;
                } else {
                    fetcher.keepAlive();
                }
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        } finally {
            streams.decrementAndGet();
            clearStreams.addAndGet(-clear);
        }
    }

    private void fetchOne(Batch batch, BatchFetcher fetcher, NativeSocket socket) throws IOException {
        Futures.onEnd(batch.unwanted(), () -> timers.deadline(batch.settled(), GRACE_MS, socket::close));
        Problem refusal;
        try {
            refusal = fetcher.fetch(batch);
            if (batch.bytes() >= StreamFormat.MIN_CONFIRMED_BYTES) {
                fetcher.keepAlive();
            }
        } catch (IOException broken) {
            batch.fail(failure(Text.causeOf(broken)));
            throw broken;
        } catch (RuntimeException bug) {
            batch.fail(Problem.from(bug));
            throw new IOException("the stream is out of step", bug);
        }
        if (refusal == null) {
            batch.succeed();
        } else {
            batch.fail(refusal);
        }
    }

    private Problem failure(String cause) {
        return Problem.of(Code.LINK_FAILED, "The TCP stream from %s failed: %s.", peer.node(), cause);
    }
}
