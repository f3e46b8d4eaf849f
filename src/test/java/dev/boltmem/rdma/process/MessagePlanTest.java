package dev.boltmem.rdma.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.RandomSegments;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MessagePlanTest {
    private static final int SIZE = 1 << 20;
    private static final int EXTENT = 1 << 17;
    private static final int MESSAGE = 1 << 15;
    private static final long BASE = 1L << 32;

    private static MessagePlan.Placement firstExtents(int count) {
        return address -> (address - BASE) / EXTENT < count ? EXTENT - address % EXTENT : 0;
    }

    @ParameterizedTest
    @CsvSource({"1, 8, 1", "2, 8, 4096", "3, 3, 1", "4, 0, 512"})
    void coversEachByteOnceInMessagesThatBothSidesAgreeOn(long seed, int registered, int unit) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        MessagePlan.Placement placement = firstExtents(registered);
        byte[] source = Bytes.random(SIZE, seed);
        for (int round = 0; round < 50; round++) {
            long[][] segments = RandomSegments.of(random, 30, SIZE, round % 2 == 0 ? 200_000 : 9000, unit);
            MessagePlan plan = MessagePlan.cut(
                    Stream.of(segments).flatMapToLong(LongStream::of).toArray(), BASE, placement, MESSAGE);
            ByteBuffer request = ByteBuffer.allocate(plan.encodedBytes());
            plan.encode(request);
            MessagePlan senders = MessagePlan.decode(request.flip(), MESSAGE);
            senders.locate(0, SIZE);

            byte[] destination = new byte[SIZE];
            long carried = 0;
            long staged = 0;
            assertThat(senders.messages()).isEqualTo(plan.messages());
            for (int message = 0; message < plan.messages(); message++) {
                assertThat(senders.size(message)).isEqualTo(plan.size(message)).isBetween(1, MESSAGE);
                carried += plan.size(message);
                staged += plan.isDirect(message, placement) ? 0 : plan.size(message);
                for (int piece = plan.firstPiece(message); piece < plan.endPiece(message); piece++) {
                    System.arraycopy(
                            source,
                            (int) senders.address(piece),
                            destination,
                            (int) (plan.address(piece) - BASE),
                            plan.length(piece));
                }
            }
            Bytes.assertSame(destination, RandomSegments.apply(segments, source, new byte[SIZE]));
            assertThat(carried)
                    .isEqualTo(
                            Stream.of(segments).mapToLong(segment -> segment[2]).sum());
            if (registered == 8) {
                assertThat(staged)
                        .as("only heads and tails")
                        .isLessThanOrEqualTo(unit == 4096 ? 0 : 2L * 4095 * segments.length);
            }
        }
    }

    @Test
    void theSenderChecksWhatItIsAskedFor() throws IOException {
        ByteBuffer pastEnd = ByteBuffer.allocate(12)
                .putLong(Long.MAX_VALUE)
                .putInt(1 << 31 | 2)
                .flip();
        MessagePlan plan = MessagePlan.decode(pastEnd, MESSAGE);
        assertThatThrownBy(() -> plan.locate(BASE, SIZE)).hasMessageContaining("outside the source");

        ByteBuffer overfull = ByteBuffer.allocate(24)
                .putLong(0)
                .putInt(1 << 31 | MESSAGE)
                .putLong(0)
                .putInt(1)
                .flip();
        assertThatThrownBy(() -> MessagePlan.decode(overfull, MESSAGE)).isInstanceOf(ProtocolException.class);
    }
}
