package dev.boltmem.transfer;

import dev.boltmem.common.Problem;
import dev.boltmem.peer.Transport;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages between brokers about transfers. docs/protocols.md describes them. */
final class TransferProtocol {
    record TransferRef(String id) {}

    record OpenSource(String transfer, String region) {}

    record LeaseRef(long number) {}

    /** Asks a neighbour to fetch pieces into scratch memory, along hops that end at the lease's node. */
    @SuppressWarnings("ArrayRecordComponent")
    record Stage(List<String> hops, Transport transport, long lease, long[] pieces) {
        Stage {
            checkCrossesALink(transport);
        }
    }

    record Watch(long follow, String region) {}

    record Unwatch(long follow) {}

    record Gone(long follow, String reason) {}

    static final Op<Order, Report> START = new Op<>("transfer.start", Order.class, Report.class);
    static final Op<Report, Message.Empty> REPORT = Op.notice("transfer.report", Report.class);
    static final Op<TransferRef, Message.Empty> CANCEL = Op.notice("transfer.cancel", TransferRef.class);
    static final Op<OpenSource, Lease> OPEN_SOURCE = new Op<>("source.open", OpenSource.class, Lease.class);
    static final Op<LeaseRef, Message.Empty> CLOSE_SOURCE = Op.notice("source.close", LeaseRef.class);
    static final Op<Stage, LeaseRef> STAGE = new Op<>("relay.stage", Stage.class, LeaseRef.class);
    static final Op<Watch, Message.Empty> WATCH = Op.notice("source.watch", Watch.class);
    static final Op<Unwatch, Message.Empty> UNWATCH = Op.notice("source.unwatch", Unwatch.class);
    static final Op<Gone, Message.Empty> GONE = Op.notice("source.gone", Gone.class);

    /** A peer that has stopped is noticed by its heartbeat. This bounds one that is busy making a huge region. */
    static final long ANSWER_TIMEOUT_MS = 15 * 60_000;

    private TransferProtocol() {}

    static void checkCrossesALink(@Nullable Transport transport) {
        if (transport == Transport.LOCAL) {
            throw Problem.invalid("transport must be rdma or tcp, not local.");
        }
    }
}
