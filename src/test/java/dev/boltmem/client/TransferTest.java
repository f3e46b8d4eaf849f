package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransferTest extends ClientTestBase {
    private static final TransferOptions DEFAULTS = TransferOptions.defaults();

    @Test
    void pushesPullsAndCopies() {
        byte[] bytes = Bytes.random(100_000, 4);
        Region region = broker.create(RegionSpec.ofSize(bytes.length).name("kv"));
        region.write(0, bytes);

        Transfer push = broker.push(region, THERE.node(), DEFAULTS.seal(true).ttlSeconds(600))
                .awaitAsync()
                .join();
        Region far = broker.get("kv", THERE.node(), Wait.NONE.forSeal());
        assertThat(push.destinationId()).contains(far.id());
        assertThat(push.transport()).contains("tcp");
        assertThat(push.bytesDone()).isEqualTo(bytes.length);
        assertThat(far.expiresAt()).isPresent();
        Bytes.assertSame(THERE.read("kv"), bytes);
        assertThatThrownBy(far::window).isInstanceOf(NotLocalException.class);

        remote.pull(
                        far.id(),
                        THERE.node(),
                        DEFAULTS.to("part")
                                .segments(List.of(new Segment(10, 0, 5)))
                                .signal(3))
                .await();
        assertThat(broker.open("part", Wait.NONE.forSignal(3)).read(0, 6))
                .isEqualTo(Arrays.copyOf(Arrays.copyOfRange(bytes, 10, 15), 6));

        Transfer copy = broker.copy("kv", "twin", DEFAULTS.firstWait(Eventually.PATIENCE));
        assertThat(copy.state()).isEqualTo(Transfer.State.SUCCEEDED);
        Bytes.assertSame(HERE.read("twin"), bytes);
        assertThat(broker.transfers().get(0).id()).isEqualTo(copy.id());
        assertThat(broker.transfer(push.id()).info()).isEqualTo(push.info());

        far.delete();
        THERE.get("/regions/kv").expect(404);
    }

    @Test
    void aSourceGivenByIdPassesOnItsNameOrItsLackOfOne() {
        Region named = broker.create(RegionSpec.ofSize(1).name("named"));
        Region unnamed = broker.create(RegionSpec.ofSize(1));

        broker.push(named.id(), THERE.node(), DEFAULTS).await();
        String id = broker.push(unnamed, THERE.node(), DEFAULTS)
                .await()
                .destinationId()
                .orElseThrow();

        THERE.get("/regions/named").expect(200);
        assertThat(broker.get(id, THERE.node(), Wait.NONE).name()).isEmpty();
    }

    @Test
    void aRunningTransferOutlastsAWaitAndCanBeCancelled() {
        Region region = broker.create(RegionSpec.ofSize(200 * MIB).name("large"));
        SharedBrokers.CABLE.setSlow(true);
        Transfer transfer = broker.push(region, THERE.node(), DEFAULTS);

        assertThatThrownBy(() -> transfer.await(Duration.ofMillis(10))).isInstanceOf(DeadlineException.class);
        assertThat(transfer.awaitAsync().cancel(true)).isTrue();
        assertThat(transfer.refresh().state()).isEqualTo(Transfer.State.RUNNING);

        assertThat(transfer.cancel().state()).isEqualTo(Transfer.State.CANCELLED);
        assertThatThrownBy(transfer::await).isInstanceOf(ApiException.TransferCancelled.class);
    }

    @Test
    void threadsThatStartTransfersAtOnceEachGetTheirOwn() {
        IntStream.rangeClosed(1, 32)
                .mapToObj(size -> CompletableFuture.runAsync(
                        () -> {
                            Region region =
                                    broker.create(RegionSpec.ofSize(size).name("part-" + size));
                            assertThat(broker.push(region, THERE.node(), DEFAULTS)
                                            .await()
                                            .bytes())
                                    .isEqualTo(size);
                        },
                        work -> new Thread(work).start()))
                .toList()
                .forEach(CompletableFuture::join);
    }

    @Test
    void aRequestThatIsTooLongForTheSocketStillRuns() {
        byte[] bytes = Bytes.random(200_000, 5);
        HERE.create("kv", bytes);
        List<Segment> swaps = IntStream.range(0, bytes.length)
                .mapToObj(at -> new Segment(at, at ^ 1, 1))
                .toList();
        broker.copy("kv", "swapped", DEFAULTS.segments(swaps)).await();
        assertThat(HERE.read("swapped")).endsWith(bytes[199_999], bytes[199_998]);
    }

    @Test
    void aFailureWithinTheFirstWaitIsThrownOverTheSocketAsOverHttp() {
        broker.create(RegionSpec.ofSize(1).name("kv"));
        for (Broker either : List.of(broker, remote)) {
            assertThatThrownBy(() -> either.push(
                            "kv", THERE.node(), DEFAULTS.transport("rdma").firstWait(Eventually.PATIENCE)))
                    .isInstanceOfSatisfying(
                            ApiException.LinkFailed.class,
                            failed -> assertThat(
                                            failed.problem().object("transfer").text("state"))
                                    .isEqualTo("failed"));
        }
    }

    @Test
    void aTransferThatCannotRunThrowsItsCode() {
        broker.create(RegionSpec.ofSize(1).name("kv"));

        assertThatThrownBy(() -> broker.push("kv", "nobody", DEFAULTS).await())
                .isInstanceOf(ApiException.PeerNotFound.class);
        assertThatThrownBy(() ->
                        broker.push("kv", THERE.node(), DEFAULTS.create(false)).await())
                .isInstanceOf(ApiException.RegionNotFound.class);
        assertThatThrownBy(() -> broker.transfer("t_0")).isInstanceOf(ApiException.TransferNotFound.class);
    }
}
