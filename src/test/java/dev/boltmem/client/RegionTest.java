package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RegionTest extends ClientTestBase {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void describesAndChangesARegion(boolean local) {
        String odd = "\"é\\\n😀&=,";
        Region region = connection(local)
                .create(RegionSpec.ofShape("bfloat16", 4, 8).name("kv:1").label("note", odd));

        assertThat(region.size()).isEqualTo(64);
        assertThat(region.shape()).contains(List.of(4L, 8L));
        assertThat(region.dtype()).contains("bfloat16");
        assertThat(HERE.json("/regions/kv:1").at("/labels/note").asString()).isEqualTo(odd);
        assertThat(remote.regions(Map.of("note", odd)).map(Region::labels)).containsExactly(Map.of("note", odd));
        assertThat(remote.regions(Map.of("note", "other"))).isEmpty();
        assertThat(region.expiresAt()).isEmpty();
        assertThat(region.renew(600).expiresAt()).isPresent();
        assertThat(region.signal(Long.MAX_VALUE - 1).signalValue()).isEqualTo(Long.MAX_VALUE - 1);
        HERE.post("/regions/kv:1/seal", "").expect(200);
        assertThat(region.refresh().isSealed()).isTrue();

        region.delete();
        HERE.get("/regions/kv:1").expect(404);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void copiesBytesBothWays(boolean local) throws IOException {
        byte[] bytes = Bytes.random(MIB + 77, 1);
        Region region = connection(local).create(RegionSpec.ofSize(bytes.length));

        region.write(0, Arrays.copyOf(bytes, 300_001));
        region.writeFrom(300_001, bytes.length - 300_001, new ByteArrayInputStream(bytes, 300_001, bytes.length));

        Bytes.assertSame(HERE.read(region.id()), bytes);
        Bytes.assertSame(region.read(5, MIB), Arrays.copyOfRange(bytes, 5, MIB + 5));
        ByteArrayOutputStream streamed = new ByteArrayOutputStream();
        region.readTo(0, bytes.length, streamed);
        Bytes.assertSame(streamed.toByteArray(), bytes);
        assertThat(region.read(bytes.length, 0)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void refusesBadAccessAndChangesNothing(boolean local) {
        Region region = connection(local).create(RegionSpec.ofSize(100));
        byte[] ones = {1, 1};

        for (long offset : new long[] {-1, 99, 101, Long.MAX_VALUE, Long.MIN_VALUE}) {
            assertThatThrownBy(() -> region.write(offset, ones)).isInstanceOf(ApiException.OutOfRange.class);
            assertThatThrownBy(() -> region.read(offset, 2)).isInstanceOf(ApiException.OutOfRange.class);
            assertThatThrownBy(() -> region.window(offset, 2)).isInstanceOf(ApiException.OutOfRange.class);
        }
        assertThatThrownBy(() -> region.read(0, -1)).isInstanceOf(ApiException.OutOfRange.class);
        assertThatThrownBy(() -> region.writeFrom(0, 50, new ByteArrayInputStream(ones)))
                .isInstanceOf(EOFException.class)
                .hasMessageContaining("48 bytes early");
        Eventually.holds(
                () -> HERE.post("/regions/" + region.id() + "/seal", "").expect(200));
        assertThatThrownBy(() -> region.write(0, ones)).isInstanceOf(ApiException.RegionSealed.class);
        assertThat(region.read(0, 100)).containsOnly(0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRegionThatFailsDuringAReadIsAnError(boolean local) {
        Region region = connection(local).create(RegionSpec.ofSize(48 * MIB));
        OutputStream failing = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int count) {
                if (region.failure().isEmpty()) {
                    region.fail("the producer died");
                }
            }
        };

        assertThatThrownBy(() -> region.readTo(0, region.size(), failing))
                .isInstanceOf(ApiException.RegionFailed.class)
                .hasMessageContaining("the producer died");
    }

    @Test
    void aRefusedUploadGivesItsReasonHoweverLongItIs() {
        Region region = remote.create(RegionSpec.ofSize(100 * MIB)).seal();

        assertThatThrownBy(() -> region.write(0, new byte[100 * MIB])).isInstanceOf(ApiException.RegionSealed.class);
    }

    @Test
    void reachesOffsetsPastTwoGibibytes() {
        long offset = (1L << 31) + 12_345;
        Region region = broker.create(RegionSpec.ofSize((1L << 31) + MIB));
        Region overHttp = remote.get(region.id());

        region.window(offset, 4).put(new byte[] {1, 2, 3, 4});
        overHttp.write(offset + 4, new byte[] {5, 6});

        assertThat(overHttp.read(offset, 6)).containsExactly(1, 2, 3, 4, 5, 6);
        assertThat(region.read(offset, 6)).containsExactly(1, 2, 3, 4, 5, 6);
        assertThat(region.read(12_345, 6)).containsOnly(0);
        assertThatThrownBy(region::window).hasMessageContaining("window(offset, length)");
    }

    @Test
    void listsAcrossPages() {
        List<String> ids = IntStream.range(0, 1001)
                .mapToObj(i -> broker.create(RegionSpec.ofSize(1)).id())
                .toList();

        assertThat(remote.regions().map(Region::id).toList()).isEqualTo(ids);
    }

    @Test
    void onlyKeptRegionsOutliveTheConnection() {
        broker.create(RegionSpec.ofSize(1).name("kept")).keep();
        broker.create(RegionSpec.ofSize(1).name("owned"));

        broker.close();

        assertThat(remote.regions().map(region -> region.name().orElseThrow())).containsExactly("kept");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void waitsForARegionItsSignalAndItsSeal(boolean local) {
        CompletableFuture<Region> opened =
                connection(local).openAsync("later", PATIENTLY.forSignal(2).forSeal());
        awaitFigure("waiters", 1);
        Region region = broker.create(RegionSpec.ofSize(1).name("later")).signal(2);
        region.write(0, new byte[] {7});
        assertThatThrownBy(() -> connection(local)
                        .open("later", Wait.upTo(Duration.ofMillis(20)).forSeal()))
                .isInstanceOf(ApiException.ConditionNotMet.class);
        assertThat(opened).isNotDone();

        region.seal();

        assertThat(opened.join().read(0, 1)).containsExactly(7);
    }

    @Test
    void aWaitEndsOnFailureOnInterruptAndOnClose() {
        Region region = broker.create(RegionSpec.ofSize(1));
        CompletableFuture<Region> failing = region.awaitAsync(PATIENTLY.forSeal());
        CompletableFuture<Region> closing = broker.getAsync(region.id(), HERE.node(), PATIENTLY.forSeal());
        awaitFigure("waiters", 2);
        region.fail("no");
        assertThatThrownBy(failing::join).hasCauseInstanceOf(ApiException.RegionFailed.class);
        assertThatThrownBy(closing::join).hasCauseInstanceOf(ApiException.RegionFailed.class);

        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> remote.open("never", PATIENTLY)).hasMessageContaining("interrupted");
        assertThat(Thread.interrupted()).isTrue();

        CompletableFuture<Region> pending = broker.openAsync("late", PATIENTLY);
        awaitFigure("waiters", 1);
        broker.close();
        assertThatThrownBy(pending::join).hasCauseInstanceOf(ClosedException.class);
        HERE.create("late", 1);
        awaitFigure("waiters", 0);
    }

    @Test
    void manyThreadsShareOneConnection() {
        List<CompletableFuture<Void>> workers = IntStream.range(0, 8)
                .mapToObj(worker -> CompletableFuture.runAsync(
                        () -> {
                            for (int round = 0; round < 25; round++) {
                                byte[] bytes = Bytes.random(5000, worker * 100L + round);
                                Region region = broker.create(RegionSpec.ofSize(bytes.length));
                                region.write(0, bytes);
                                assertThat(region.signal(round).signalValue()).isEqualTo(round);
                                Bytes.assertSame(remote.get(region.id()).read(0, bytes.length), bytes);
                                region.delete();
                            }
                        },
                        work -> new Thread(work).start()))
                .toList();

        workers.forEach(CompletableFuture::join);
        awaitFigure("usedBytes", 0);
    }
}
