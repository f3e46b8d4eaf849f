package dev.boltmem.transfer.protocol;

import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.Hold;
import org.jspecify.annotations.Nullable;

/**
 * The few bytes of a source that a small transfer reads. They travel with its lease, under that message's checksum,
 * which saves the round trip of a batch. The first release ignores them, and fetches as usual.
 */
@SuppressWarnings("ArrayRecordComponent")
public record Excerpt(long offset, byte[] bytes) {
    /** As much of it as lies in the source. */
    public record Span(long start, long end) {}

    /** The bytes go as text, on the connection that all other calls share, so they must be few. */
    public static final int MAX_BYTES = 16 << 10;

    /** What is worth sending along between this node and the peer. Null unless TCP would carry it, with no relay. */
    public static @Nullable Span spanFor(Order order, Peer peer) {
        boolean overTcp = order.transport() == null
                ? peer.links().stream().noneMatch(link -> link.transport() == Transport.RDMA && link.isUp())
                : order.transport() == Transport.TCP;
        if (!overTcp || !peer.isDirect()) {
            return null;
        }
        return order.segments() == null ? new Span(0, Long.MAX_VALUE) : shortSpanOf(order.segments());
    }

    /** From the first byte that the segments read to the last. Null if that is too long, which a large transfer shows at once. */
    private static @Nullable Span shortSpanOf(long[] triples) {
        long start = Long.MAX_VALUE;
        long end = 0;
        for (int at = 0; at + 2 < triples.length; at += 3) {
            start = Math.min(start, triples[at]);
            end = Math.max(end, triples[at] + triples[at + 2]);
            if (end - start > MAX_BYTES) {
                return null;
            }
        }
        return new Span(start, end);
    }

    /** Null if the span is too long, or the source has failed. A batch then finds out what is wrong. */
    public static @Nullable Excerpt of(Hold source, Span span) {
        long end = Math.min(span.end(), source.region().size());
        if (span.start() < 0 || span.start() >= end || end - span.start() > MAX_BYTES) {
            return null;
        }
        byte[] bytes = new byte[(int) (end - span.start())];
        RawMemory.view(source.address(span.start(), bytes.length), bytes.length).get(bytes);
        return source.region().status().failure() == null ? new Excerpt(span.start(), bytes) : null;
    }

    /** Returns false, having written nothing, unless it has every byte of the segments. */
    public boolean copyTo(Hold destination, Segments segments) {
        Span needed = shortSpanOf(segments.triples());
        if (needed == null || offset < 0 || needed.start() < offset || needed.end() - offset > bytes.length) {
            return false;
        }
        for (int i = 0; i < segments.count(); i++) {
            int length = (int) segments.length(i);
            RawMemory.view(destination.address(segments.destination(i), length), length)
                    .put(bytes, (int) (segments.source(i) - offset), length);
        }
        return true;
    }
}
