package dev.boltmem.rdma.process;

import dev.boltmem.common.Problem;
import dev.boltmem.platform.QueuePair;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages between a broker and its link process. Both are the same jar, so this has no version. */
public final class LinkProtocol {
    /** The unit of Apple's queues. Only whole frames are sent. */
    public static final int FRAME_BYTES = 4096;

    public enum PortState {
        STARTING,
        DOWN,
        NO_ADDRESS,
        READY
    }

    public enum Access {
        LOCAL,
        REMOTE_READ,
        REMOTE_READ_WRITE
    }

    public record Start(String device, LinkSettings settings) {}

    /** Sent twice a second, and so also the process's heartbeat. */
    public record Status(
            PortState state,
            @Nullable String reason,
            boolean thunderbolt,
            @Nullable String gid,
            int gidIndex,
            int lid,
            int mtuBytes,
            long mrs,
            long maxMrs,
            long registeredBytes,
            long maxQueuePairs) {}

    /** Sent before a process starts to leave. {@code fault} is false when it ends only because its peer or cable has gone. */
    public record Exit(String reason, boolean fault) {}

    public record SlabRef(String slab, long size) {}

    /** A slab's own registration has the slab's id, and local access. */
    public record Register(String id, String slab, long offset, long length, Access access) {}

    public record RegistrationRef(String id) {}

    /** The offset counts from the registration's start; the address is in the link process. */
    public record Extent(long offset, long length, long address, long lkey, long rkey) {}

    /** With an error, the extents cover only a first part, or nothing. */
    public record Keys(
            String id, List<Extent> extents, @Nullable String error, boolean tried, long durationNanos) {}

    /** Comes with the side channel's socket. */
    public record Connect(long channel, boolean reliable, int messageBytes) {}

    public record ChannelUp(long channel, int messageBytes) {}

    /**
     * The end of a channel.
     *
     * @param quiet whether its posted receives are void already; if not, the process is about to exit
     * @param workingMessageBytes after a failed test, the largest size that passed; else 0
     */
    public record ChannelDown(long channel, String reason, boolean quiet, int workingMessageBytes) {}

    public record Disconnect(long channel, String reason) {}

    /** Pieces are triples, as in a batch; {@code offset} is the destination region's place in its slab. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Fetch(long channel, long batch, long lease, String slab, long offset, long[] pieces) {}

    public record BatchRef(long channel, long batch) {}

    public record Fetched(long channel, long batch, Problem.@Nullable Body error, long directBytes, long stagedBytes) {}

    public record Pin(long channel, long batch, long lease) {}

    public record Pinned(
            long channel, long batch, @Nullable String slab, long offset, long size, Problem.@Nullable Body error) {}

    public record Unpin(long channel, long batch, long directBytes, long stagedBytes) {}

    public record OpenQueuePair(String id, QueuePair.Address remote, int mtuBytes) {}

    public record OpenedQueuePair(QueuePair.Address local, int mtuBytes) {}

    public record QueuePairRef(String id) {}

    public static final Op<Start, Message.Empty> START = Op.notice("start", Start.class);
    /** Follows the slabs that existed before the process did. */
    public static final Op<Message.Empty, Message.Empty> CAUGHT_UP = Op.notice("caughtUp", Message.Empty.class);

    public static final Op<SlabRef, Message.Empty> MAP = Op.notice("map", SlabRef.class);
    public static final Op<SlabRef, Message.Empty> UNMAP = Op.notice("unmap", SlabRef.class);
    public static final Op<Register, Message.Empty> REGISTER = Op.notice("register", Register.class);
    public static final Op<RegistrationRef, Message.Empty> DEREGISTER = Op.notice("deregister", RegistrationRef.class);
    public static final Op<Connect, Message.Empty> CONNECT = Op.notice("connect", Connect.class);
    public static final Op<Disconnect, Message.Empty> DISCONNECT = Op.notice("disconnect", Disconnect.class);
    public static final Op<Fetch, Message.Empty> FETCH = Op.notice("fetch", Fetch.class);
    public static final Op<BatchRef, Message.Empty> STOP = Op.notice("stop", BatchRef.class);
    public static final Op<Pinned, Message.Empty> PINNED = Op.notice("pinned", Pinned.class);
    public static final Op<OpenQueuePair, OpenedQueuePair> OPEN_QUEUE_PAIR =
            new Op<>("openQueuePair", OpenQueuePair.class, OpenedQueuePair.class);
    public static final Op<QueuePairRef, Message.Empty> CLOSE_QUEUE_PAIR =
            Op.notice("closeQueuePair", QueuePairRef.class);

    public static final Op<Status, Message.Empty> STATUS = Op.notice("status", Status.class);
    public static final Op<Exit, Message.Empty> EXIT = Op.notice("exit", Exit.class);
    public static final Op<Keys, Message.Empty> KEYS = Op.notice("keys", Keys.class);
    public static final Op<ChannelUp, Message.Empty> CHANNEL_UP = Op.notice("channelUp", ChannelUp.class);
    public static final Op<ChannelDown, Message.Empty> CHANNEL_DOWN = Op.notice("channelDown", ChannelDown.class);
    public static final Op<BatchRef, Message.Empty> MOVING = Op.notice("moving", BatchRef.class);
    public static final Op<Fetched, Message.Empty> FETCHED = Op.notice("fetched", Fetched.class);
    public static final Op<Pin, Message.Empty> PIN = Op.notice("pin", Pin.class);
    public static final Op<Unpin, Message.Empty> UNPIN = Op.notice("unpin", Unpin.class);

    private LinkProtocol() {}
}
