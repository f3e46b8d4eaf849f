package dev.boltmem.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.link.Transport;
import dev.boltmem.region.Description;
import dev.boltmem.testing.Eventually;
import dev.boltmem.transfer.protocol.Excerpt;
import dev.boltmem.transfer.protocol.Lease;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.State;
import io.micrometer.core.instrument.Clock;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TransferTest {
    private final List<WeakReference<Object>> large = new ArrayList<>();

    private Transfer push() {
        byte[] payload = new byte[Excerpt.MAX_BYTES];
        long[] segments = {0, 0, payload.length};
        large.addAll(List.of(new WeakReference<>(payload), new WeakReference<>(segments)));
        Description description = Description.of((long) payload.length, null, null, Map.of());
        Lease lease = new Lease(7, "r_1", "from", description, false, new Excerpt(0, payload));
        Order order = new Order(
                "t_1",
                new Order.Source("a", "from", lease),
                new Order.Destination("b", "to", false, null, false, null),
                segments,
                null,
                null,
                false,
                1000);
        return new Transfer(
                order, null, Clock.SYSTEM, ended -> assertThat(ended.id).isEqualTo(order.id()));
    }

    /** The history keeps thousands, and counts each as a few hundred bytes. */
    @Test
    void anEndedTransferKeepsNeitherItsBytesNorItsSegments() {
        Transfer transfer = push();

        transfer.update(
                new Report("t_1", State.SUCCEEDED, Transport.TCP, List.of(), "r_2", "from", "to", 1, 1, null, null));

        Eventually.holds(() -> {
            System.gc();
            assertThat(large).allMatch(reference -> reference.refersTo(null));
        });
        assertThat(transfer.view().state()).isEqualTo("succeeded");
    }
}
