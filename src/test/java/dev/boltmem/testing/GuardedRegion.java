package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.memory.Range;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;

/**
 * The region {@code target}, with a guard region on each side, in an empty broker in this JVM. Closing it checks that
 * the guards and the slack past its size are untouched, and that the broker can be emptied again.
 */
public final class GuardedRegion implements AutoCloseable {
    public static final int SIZE = 20_000;

    private static final int PAGE = (int) Slab.PAGE_BYTES;
    private static final byte[] GUARD = Bytes.random(PAGE, 1);

    private final TestBroker broker;
    private final Hold hold;

    public GuardedRegion(TestBroker broker) {
        this.broker = broker;
        long before = broker.create("guard-before", GUARD).at("/handle/offset").asLong();
        broker.create("target", content());
        long after = broker.create("guard-after", GUARD).at("/handle/offset").asLong();
        hold = broker.inside().regions.open("target", Holder.transfer("guard"));
        assertThat(new long[] {before + PAGE, after})
                .as("the guards adjoin the target")
                .containsExactly(hold.range().offset(), hold.range().end());
    }

    /** What the target holds at first. */
    public static byte[] content() {
        return Bytes.random(SIZE, 2);
    }

    @Override
    public void close() {
        try (hold) {
            Range range = hold.range();
            byte[] slack = new byte[(int) range.length() - SIZE];
            RawMemory.view(range.address() + SIZE, slack.length).get(slack);
            Bytes.assertSame(slack, new byte[slack.length]);
            Bytes.assertSame(broker.read("guard-before"), GUARD);
            Bytes.assertSame(broker.read("guard-after"), GUARD);
        } finally {
            // Again and again, as a transfer that is being given up may yet make its destination.
            Eventually.holds(() -> {
                broker.inside().regions.deleteAll("the test is over");
                assertThat(broker.inside().holds.list(Long.MAX_VALUE)).isEmpty();
                assertThat(broker.inside().allocator.usage().usedBytes()).isZero();
            });
        }
    }
}
