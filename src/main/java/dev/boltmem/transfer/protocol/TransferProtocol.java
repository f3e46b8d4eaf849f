package dev.boltmem.transfer.protocol;

import dev.boltmem.common.Problem;
import dev.boltmem.link.Transport;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages between brokers about transfers. docs/protocols.md describes them. */
public final class TransferProtocol {
    public record TransferRef(String id) {}

    /** Brokers of the first release leave {@code codePoints} out, and measure labels in UTF-16 units. */
    public record OpenSource(
            String transfer, String region, @Nullable Boolean codePoints, Excerpt.@Nullable Span excerpt) {}

    public record LeaseRef(long number) {}

    /** Asks a neighbour to fetch pieces into scratch memory, along hops that end at the lease's node. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Stage(List<String> hops, Transport transport, long lease, long[] pieces) {
        public Stage {
            checkCrossesALink(transport);
        }
    }

    public record Watch(long follow, String region) {}

    public record Unwatch(long follow) {}

    public record Gone(long follow, String reason) {}

    public static final Op<Order, Report> START = new Op<>("transfer.start", Order.class, Report.class);
    public static final Op<Report, Message.Empty> REPORT = Op.notice("transfer.report", Report.class);
    public static final Op<TransferRef, Message.Empty> CANCEL = Op.notice("transfer.cancel", TransferRef.class);
    /** Answered once that transfer, of whichever session, can write no more. The first release lacks it. */
    public static final Op<TransferRef, Message.Empty> SETTLE = Op.notice("transfer.settle", TransferRef.class);

    public static final Op<OpenSource, Lease> OPEN_SOURCE = new Op<>("source.open", OpenSource.class, Lease.class);
    public static final Op<LeaseRef, Message.Empty> CLOSE_SOURCE = Op.notice("source.close", LeaseRef.class);
    public static final Op<Stage, LeaseRef> STAGE = new Op<>("relay.stage", Stage.class, LeaseRef.class);
    public static final Op<Watch, Message.Empty> WATCH = Op.notice("source.watch", Watch.class);
    public static final Op<Unwatch, Message.Empty> UNWATCH = Op.notice("source.unwatch", Unwatch.class);
    public static final Op<Gone, Message.Empty> GONE = Op.notice("source.gone", Gone.class);

    /** A peer that has stopped is noticed by its heartbeat. This bounds one that is busy making a huge region. */
    public static final long ANSWER_TIMEOUT_MS = 15 * 60_000;

    private TransferProtocol() {}

    static void checkCrossesALink(@Nullable Transport transport) {
        if (transport == Transport.LOCAL) {
            throw Problem.invalid("transport must be rdma or tcp, not local.");
        }
    }
}
