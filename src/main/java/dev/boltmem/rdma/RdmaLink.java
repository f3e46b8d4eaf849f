package dev.boltmem.rdma;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.rdma.process.LinkProtocol;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A local port paired with one of a peer's. It outlives its channels, which come and go with the link processes. */
final class RdmaLink implements Link {
    private record Status(
            String state, @Nullable String reason, @Nullable ChannelHandle channel, int messageBytes) {}

    private static final Logger LOG = LoggerFactory.getLogger(RdmaLink.class);
    private static final long MAX_BATCH_BYTES = 16 * Sizes.MIB;

    /** Keeps a batch's request small enough that writing it never blocks the link process. */
    private static final int MAX_MESSAGES = 512;

    private static final long FIRST_BACK_OFF_MS = 250;
    private static final long MAX_BACK_OFF_MS = 30_000;

    final Peer peer;
    final Port port;
    final String remoteDevice;
    private final Pairing.Context context;
    private volatile Status status = new Status("down", "It has not been connected yet.", null, 0);
    private volatile boolean reliable;
    private volatile boolean thunderbolt;
    private int maxMessageBytes;
    private int failures;
    private long notBeforeNanos;

    RdmaLink(Peer peer, Port port, String remoteDevice, Pairing.Context context) {
        this.peer = peer;
        this.port = port;
        this.remoteDevice = remoteDevice;
        this.context = context;
        maxMessageBytes = context.ports().settings.link().messageBytes();
        notBeforeNanos = context.clock().monotonicTime();
    }

    boolean hasChannel() {
        return status.channel() != null;
    }

    synchronized boolean isDueForAttempt() {
        return !hasChannel() && context.clock().monotonicTime() - notBeforeNanos >= 0;
    }

    /** Takes over the side channel. Closes it if the port cannot be used, and the peer then tries again. */
    void connect(NativeSocket sideChannel, boolean useReliable) {
        Port.Running running = port.ready();
        ChannelHandle channel = null;
        synchronized (this) {
            if (running != null && !hasChannel()) {
                thunderbolt = running.status().thunderbolt();
                reliable = useReliable && !thunderbolt;
                channel = running.channels()
                        .add(thunderbolt, id -> new ChannelHandle(id, running.child(), this, context));
            }
            if (channel != null) {
                status = new Status("testing", "It is being connected and tested.", channel, 0);
                channel.connect(sideChannel, reliable, maxMessageBytes);
            }
        }
        if (channel == null) {
            sideChannel.close();
        } else if (!peer.isAlive()) {
            disconnect("The peer has gone.");
        }
    }

    void disconnect(String reason) {
        ChannelHandle channel = status.channel();
        if (channel != null) {
            channel.disconnect(reason);
        }
    }

    void channelUp(ChannelHandle channel, int messageBytes) {
        synchronized (this) {
            status = new Status("up", null, channel, messageBytes);
            failures = 0;
        }
        LOG.info("RDMA to {} is up on {}, with messages of {}", peer.node(), port.device, Sizes.format(messageBytes));
        peer.linksChanged();
    }

    void channelDown(ChannelHandle channel, String reason, boolean hadBeenUp) {
        synchronized (this) {
            if (!channel.equals(status.channel())) {
                return;
            }
            status = new Status("down", reason, null, 0);
            failures += hadBeenUp ? 0 : 1;
            // On Thunderbolt the port's own back-off and budget apply, as every failure restarts its process.
            long backOffMs = Math.min(MAX_BACK_OFF_MS, FIRST_BACK_OFF_MS << (thunderbolt ? 0 : Math.min(failures, 8)));
            notBeforeNanos = context.clock().monotonicTime() + TimeUnit.MILLISECONDS.toNanos(backOffMs);
        }
        LOG.warn("RDMA to {} is down on {}. {}", peer.node(), port.device, reason);
        peer.linksChanged();
    }

    /** Some Macs lose every message above a size. Elsewhere a lost test message says nothing about sizes. */
    synchronized void stepDownTo(int workingMessageBytes) {
        if (thunderbolt && workingMessageBytes > 0) {
            maxMessageBytes = Math.min(maxMessageBytes, workingMessageBytes);
        }
    }

    @Override
    public Transport transport() {
        return Transport.RDMA;
    }

    @Override
    public boolean isUp() {
        return status.messageBytes() > 0;
    }

    /** One batch on the queue pair, and the next already agreed with the sender. */
    @Override
    public int window() {
        return 2;
    }

    @Override
    public BatchLimit batchLimit(long transferBytes) {
        long messageBytes = Math.max(status.messageBytes(), LinkProtocol.FRAME_BYTES);
        return new BatchLimit(Math.min(MAX_BATCH_BYTES, MAX_MESSAGES * messageBytes), MAX_MESSAGES);
    }

    @Override
    public void fetch(Batch batch) {
        Status now = status;
        if (now.channel() == null || now.messageBytes() == 0) {
            batch.fail(Problem.of(Code.LINK_FAILED, "The RDMA link on %s failed. %s", port.device, now.reason()));
        } else {
            now.channel().fetch(batch);
        }
    }

    @Override
    public View view() {
        Status now = status;
        Port.View own = port.view();
        boolean portIsWhy =
                now.channel() == null && own.reason() != null && !own.state().equals("starting");
        return new View(
                Transport.RDMA,
                portIsWhy && own.state().equals("rebootNeeded") ? own.state() : now.state(),
                portIsWhy ? own.reason() : now.reason(),
                null,
                port.device,
                remoteDevice,
                reliable ? "rc" : "uc",
                now.messageBytes() == 0 ? null : now.messageBytes(),
                null);
    }
}
