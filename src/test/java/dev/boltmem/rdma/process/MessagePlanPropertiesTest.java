package dev.boltmem.rdma.process;

import static dev.boltmem.rdma.process.LinkProtocol.FRAME_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.boltmem.common.Problem;
import java.math.BigInteger;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class MessagePlanPropertiesTest {
    record Piece(long source, long gap, long length) {}

    record Requested(long offset, int length, boolean startsMessage) {}

    private static final long BASE = 1L << 32;
    private static final int EXTENT = 8 * FRAME_BYTES;

    private static Arbitrary<Long> nearFrames(int most) {
        return Combinators.combine(Arbitraries.longs().between(0, most), Arbitraries.of(0L, 0L, 1L, 700L, 4095L))
                .as((frames, rest) -> frames * FRAME_BYTES + rest);
    }

    @Provide
    Arbitrary<List<Piece>> pieces() {
        Arbitrary<Long> sources = Combinators.combine(Arbitraries.of(0L, 1L << 32, 1L << 62), nearFrames(50))
                .as(Long::sum);
        return Combinators.combine(sources, nearFrames(1), nearFrames(20).filter(length -> length > 0))
                .as(Piece::new)
                .list()
                .ofMinSize(1)
                .ofMaxSize(10);
    }

    @Property(seed = "1", tries = 500)
    void bothSidesCutAlikeAndCoverEachPieceExactly(
            @ForAll("pieces") List<Piece> pieces,
            @ForAll @IntRange(min = 1, max = 12) int messageFrames,
            @ForAll @IntRange(max = 30) int registeredExtents)
            throws ProtocolException {
        int messageBytes = messageFrames * FRAME_BYTES;
        MessagePlan.Placement placement =
                address -> (address - BASE) / EXTENT < registeredExtents ? EXTENT - address % EXTENT : 0;
        long[] triples = triplesOf(pieces);

        MessagePlan receivers = MessagePlan.cut(triples, BASE, placement, messageBytes);
        ByteBuffer request = ByteBuffer.allocate(receivers.encodedBytes());
        receivers.encode(request);
        MessagePlan senders = MessagePlan.decode(request.flip(), messageBytes);
        senders.locate(0, Long.MAX_VALUE);

        assertThat(senders.messages()).isEqualTo(receivers.messages());
        int at = 0;
        long done = 0;
        for (int message = 0; message < receivers.messages(); message++) {
            assertThat(senders.size(message)).isEqualTo(receivers.size(message)).isBetween(1, messageBytes);
            assertThat(senders.endPiece(message)).isEqualTo(receivers.endPiece(message));
            for (int piece = receivers.firstPiece(message); piece < receivers.endPiece(message); piece++) {
                assertThat(senders.address(piece)).isEqualTo(triples[at] + done);
                assertThat(receivers.address(piece)).isEqualTo(BASE + triples[at + 1] + done);
                assertThat(senders.length(piece)).isEqualTo(receivers.length(piece));
                done += receivers.length(piece);
                if (done == triples[at + 2]) {
                    at += 3;
                    done = 0;
                }
            }
            if (receivers.isDirect(message, placement)) {
                // The device writes whole frames, so they must all be the piece's own, and in one MR.
                long first = receivers.address(receivers.firstPiece(message)) - BASE;
                assertThat(receivers.frames(message) * FRAME_BYTES).isEqualTo(receivers.size(message));
                assertThat((first + receivers.size(message) - 1) / EXTENT)
                        .isEqualTo(first / EXTENT)
                        .isLessThan(registeredExtents);
            }
        }
        assertThat(at).isEqualTo(triples.length);
    }

    @Provide
    Arbitrary<List<Requested>> requests() {
        return Combinators.combine(
                        Arbitraries.of(0L, 0L, 1L, 4096L, 8191L, 8192L, -1L, Long.MIN_VALUE, Long.MAX_VALUE - 1),
                        Arbitraries.of(1, 1, 2, 4095, 4096, 4097, 0, Integer.MAX_VALUE),
                        Arbitraries.of(true, true, false))
                .as(Requested::new)
                .list()
                .ofMaxSize(3);
    }

    @Property(seed = "2", tries = 3000)
    void theSenderServesExactlyTheRequestsThatFitItsMessagesAndItsRegion(@ForAll("requests") List<Requested> pieces) {
        ByteBuffer request = ByteBuffer.allocate(12 * pieces.size());
        boolean wellFormed = !pieces.isEmpty() && pieces.get(0).startsMessage();
        boolean inside = true;
        long messageBytes = 0;
        for (Requested piece : pieces) {
            request.putLong(piece.offset()).putInt(piece.length() | (piece.startsMessage() ? 1 << 31 : 0));
            messageBytes = (piece.startsMessage() ? 0 : messageBytes) + piece.length();
            wellFormed &= piece.length() > 0 && messageBytes <= 4096;
            BigInteger end = BigInteger.valueOf(piece.offset()).add(BigInteger.valueOf(piece.length()));
            inside &= piece.offset() >= 0 && end.compareTo(BigInteger.valueOf(8192)) <= 0;
        }

        Throwable refusal =
                catchThrowable(() -> MessagePlan.decode(request.flip(), 4096).locate(BASE, 8192));

        assertThat(refusal == null ? null : refusal.getClass())
                .isEqualTo(!wellFormed ? ProtocolException.class : inside ? null : Problem.class);
    }

    private static long[] triplesOf(List<Piece> pieces) {
        long[] triples = new long[3 * pieces.size()];
        long destination = 0;
        int end = 0;
        for (Piece piece : pieces) {
            triples[end++] = piece.source();
            triples[end++] = destination + piece.gap();
            triples[end++] = piece.length();
            destination += piece.gap() + piece.length();
        }
        return triples;
    }
}
