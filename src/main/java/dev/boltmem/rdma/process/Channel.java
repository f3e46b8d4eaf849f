package dev.boltmem.rdma.process;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.QueuePair;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One queue pair to one peer, and its life: greeting, connecting, testing, up. Any exception ends it for good. */
final class Channel {
    record Hello(int version, QueuePair.Address address, int mtuBytes, int messageBytes) {}

    record Bye(String reason) {}

    private static final int VERSION = 1;

    final long id;
    final SideChannel side;
    private final OwnPort port;
    private final BrokerSocket broker;
    private final LinkSettings settings;
    private final Clock clock;
    private final long startNanos;
    private @Nullable Staging staging;
    private @Nullable QueuePair queuePair;
    private @Nullable Hello ownHello;
    private @Nullable Wiring wiring;
    private @Nullable Inflow inflow;
    private @Nullable Outflow outflow;
    private @Nullable LinkTest test;
    private boolean peerHasTested;
    private boolean up;

    Channel(long id, NativeSocket socket, OwnPort port, BrokerSocket broker, LinkSettings settings, Clock clock) {
        this.id = id;
        this.side = new SideChannel(socket, settings.stallTimeoutMs());
        this.port = port;
        this.broker = broker;
        this.settings = settings;
        this.clock = clock;
        startNanos = clock.monotonicTime();
    }

    void greet(LinkProtocol.Connect request, Staging buffers) throws IOException {
        staging = buffers;
        try {
            queuePair = port.createQueuePair(request.reliable(), windowFrames(request.messageBytes()), false);
        } catch (NativeException failure) {
            throw new IOException(Advice.cannotPair(port.name, port.isThunderbolt(), failure), failure);
        }
        if (queuePair.depth() < 1) {
            throw new IOException("the device granted a queue of no depth");
        }
        // At most half of the grant, so that one message can be posted while another is in flight.
        long maxBytes = Math.max(1, queuePair.depth() / 2) * (long) LinkProtocol.FRAME_BYTES;
        int messageBytes = (int) Long.highestOneBit(Math.min(request.messageBytes(), maxBytes));
        ownHello = new Hello(VERSION, port.addressOf(queuePair), port.mtuBytes(), messageBytes);
        side.sendJson(SideChannel.Type.HELLO, 0, ownHello);
    }

    /** The window keeps its number of messages, since a device that needs smaller ones has not proved more of them. */
    private int windowFrames(int messageBytes) {
        return (int) (port.windowBytes() / settings.messageBytes() * messageBytes / LinkProtocol.FRAME_BYTES);
    }

    /** Handles the frames that have come from the peer. Call when the side channel can be read. */
    void receive() throws IOException {
        side.readAvailable();
        for (ByteBuffer frame = side.nextFrame(); frame != null; frame = side.nextFrame()) {
            handle(frame);
        }
    }

    private void handle(ByteBuffer frame) throws IOException {
        try {
            SideChannel.Type type = SideChannel.typeOf(frame);
            long batch = frame.getLong();
            switch (type) {
                case HELLO -> connect(SideChannel.json(frame, Hello.class));
                case CONNECTED ->
                    test = new LinkTest(inflow(), requireNonNull(wiring).messageBytes());
                case TESTED -> peerHasTested = true;
                case REQUEST -> outflow().onRequest(batch, frame);
                case READY -> inflow().onReady(batch);
                case REFUSED -> inflow().onRefused(batch, SideChannel.json(frame, Problem.Body.class));
                case CREDIT -> outflow().onCredit(batch, frame.getInt());
                case STOP -> outflow().onStop(batch);
                case DONE -> inflow().onDone(batch, frame.getInt());
                case BYE ->
                    throw new SideChannel.Lost(
                            "At the peer: " + SideChannel.json(frame, Bye.class).reason(), null);
            }
        } catch (BufferUnderflowException | Problem garbled) {
            throw new IOException("the peer sent a frame that cannot be read", garbled);
        }
    }

    private void connect(Hello theirs) throws IOException {
        Hello ours = requireNonNull(ownHello);
        QueuePair pair = requireNonNull(queuePair);
        if (theirs.version() != VERSION) {
            throw new ProtocolException("the peer speaks version " + theirs.version() + " of the RDMA protocol, and"
                    + " this node " + VERSION + "; upgrade the older one");
        }
        int messageBytes = Math.min(ours.messageBytes(), theirs.messageBytes());
        if (wiring != null || messageBytes < LinkProtocol.FRAME_BYTES || Integer.bitCount(messageBytes) != 1) {
            throw new ProtocolException("the peer's hello came twice, or has a message size that cannot be");
        }
        try {
            port.connect(pair, ours.address(), theirs.address(), Math.min(ours.mtuBytes(), theirs.mtuBytes()));
        } catch (NativeException failure) {
            throw new IOException(Advice.cannotPair(port.name, port.isThunderbolt(), failure), failure);
        }
        long stallNanos = TimeUnit.MILLISECONDS.toNanos(settings.stallTimeoutMs());
        int frames = Math.min(pair.depth(), windowFrames(messageBytes));
        wiring = new Wiring(id, pair, side, broker, requireNonNull(staging), messageBytes, frames, clock, stallNanos);
        inflow = new Inflow(wiring);
        outflow = new Outflow(wiring);
        side.send(SideChannel.Type.CONNECTED, 0);
    }

    Inflow inflow() throws ProtocolException {
        return connected(inflow);
    }

    Outflow outflow() throws ProtocolException {
        return connected(outflow);
    }

    private static <T> T connected(@Nullable T flow) throws ProtocolException {
        if (flow == null) {
            throw new ProtocolException("the peer spoke before its hello");
        }
        return flow;
    }

    /** Takes completions, and posts what they make room for. Returns true if it had any work. */
    boolean pump() throws IOException {
        if (inflow == null || outflow == null || queuePair == null) {
            return false;
        }
        int count = awaitsCompletions() ? queuePair.poll() : 0;
        for (int i = 0; i < count; i++) {
            long request = queuePair.completedId(i);
            boolean send = (request & Wiring.SEND_BIT) != 0;
            if (queuePair.completedStatus(i) != 0) {
                throw new IOException("a " + (send ? "send" : "receive") + " ended with "
                        + Advice.completionStatus(queuePair.completedStatus(i)));
            }
            if (send) {
                outflow.onCompletion(request & ~Wiring.SEND_BIT);
            } else {
                inflow.onCompletion(request, queuePair.completedLength(i));
            }
        }
        boolean read = inflow.advance();
        read |= outflow.advance();
        if (!up) {
            continueTest(inflow);
        }
        return count > 0 || read;
    }

    private void continueTest(Inflow from) throws IOException {
        if (test != null && !test.hasPassed() && from.isIdle() && test.step()) {
            side.send(SideChannel.Type.TESTED, 0);
        }
        if (test != null && test.hasPassed() && peerHasTested) {
            up = true;
            broker.tell(
                    LinkProtocol.CHANNEL_UP,
                    new LinkProtocol.ChannelUp(id, requireNonNull(wiring).messageBytes()));
        }
    }

    boolean awaitsCompletions() {
        return inflow != null && outflow != null && (inflow.awaitsCompletions() || outflow.awaitsCompletions());
    }

    boolean hasBatches() {
        return inflow != null && outflow != null && !(inflow.isIdle() && outflow.isIdle());
    }

    /** Checks the deadlines, and keeps an idle link from dying. */
    void tick() throws IOException {
        if (inflow == null || outflow == null || test == null) {
            if (TimeUnit.NANOSECONDS.toMillis(clock.monotonicTime() - startNanos) > 3 * settings.stallTimeoutMs()) {
                throw new IOException("the peer's link process did not connect its queue pair");
            }
            return;
        }
        inflow.checkDeadline();
        outflow.checkDeadline();
        if (up && inflow.isIdle() && TimeUnit.NANOSECONDS.toMillis(inflow.quietNanos()) > settings.keepAliveMs()) {
            inflow.probe(LinkProtocol.FRAME_BYTES, 1);
        }
    }

    boolean isUp() {
        return up;
    }

    /** Tells the peer why the channel ends, and returns what the broker should hear. */
    LinkProtocol.ChannelDown end(IOException failure, boolean quiet) {
        boolean ownFault = !(failure instanceof SideChannel.Lost);
        boolean failedTest = ownFault && test != null && !test.hasPassed();
        String reason = Text.sentence(Text.causeOf(failure));
        if (test != null && failedTest) {
            reason = Text.sentence(test.describeStep() + ": " + Text.causeOf(failure));
        }
        try {
            side.sendJson(SideChannel.Type.BYE, 0, new Bye(reason));
        } catch (SideChannel.Lost alreadyGone) {
            // It knows, then.
        }
        side.socket.close();
        return new LinkProtocol.ChannelDown(
                id, reason, quiet, test != null && failedTest ? test.workingMessageBytes() : 0);
    }

    boolean hasPosted() {
        return queuePair != null && queuePair.hasPosted();
    }

    /** Voids the posted requests before the process exits. Projects disagree on which way is safe. */
    void clearPosted() throws IOException {
        QueuePair pair = requireNonNull(queuePair);
        if (!settings.drainPosted()) {
            pair.destroyQueues();
            return;
        }
        pair.moveToError();
        while (pair.hasPosted()) {
            if (pair.poll() == 0) {
                Threads.sleep(1);
            }
        }
    }

    /** Voids the posted requests. Returns the staging buffer, which can then serve another channel. */
    @Nullable
    Staging destroy() throws IOException {
        if (queuePair != null) {
            queuePair.destroy();
        }
        return staging;
    }
}
