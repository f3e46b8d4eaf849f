package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A broker in a process of its own, which these tests stop and kill, and whose mappings are not this JVM's. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class BrokerProcessTest {
    private static final String TOKEN = "a-token-that-only-the-tests-use-0123456789";
    private static final int MIB = 1 << 20;

    private static TestBroker process;
    private static ConnectOptions options;

    @BeforeAll
    static void start() {
        process = TestBroker.startProcess(
                "alone", "boltmem.token=" + TOKEN, "boltmem.capacity=100MiB", "boltmem.slab-size=37MiB");
        options = ConnectOptions.defaults().url(process.url()).token(TOKEN);
    }

    @AfterAll
    static void stop() {
        process.close();
    }

    @Test
    void needsTheToken() {
        assertThatThrownBy(() -> Broker.connect(options.token("wrong"))).isInstanceOf(ApiException.Unauthorized.class);
    }

    @Test
    void startsTransfersWithoutHttpAndTakesNoLateReplyForTheNext() throws Exception {
        try (Broker patient = Broker.connect(options)) {
            patient.create(RegionSpec.ofSize(1).name("small"));
            patient.create(RegionSpec.ofSize(2).name("large"));
            TransferOptions defaults = TransferOptions.defaults();
            try (Broker broker = Broker.connect(options.timeout(Duration.ofSeconds(2)))) {
                broker.copy("small", "first", defaults).await();
                signal("STOP");
                try {
                    assertThatThrownBy(() -> broker.copy("small", "second", defaults))
                            .isInstanceOf(DeadlineException.class)
                            .hasMessageContaining(process.socket().toString());
                } finally {
                    signal("CONT");
                }
                assertThat(broker.copy("large", "third", defaults).await().bytes())
                        .isEqualTo(2);
            }
            patient.get("second", Wait.upTo(Eventually.PATIENCE));
            List.of("first", "second", "third").forEach(patient::delete);
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void mapsASlabOnceAndUnmapsItWhenItIsRetired() throws IOException {
        try (Broker one = Broker.connect(options);
                Broker other = Broker.connect(options)) {
            Region region = one.create(RegionSpec.ofSize(37 * MIB));
            region.write(0, new byte[] {1});
            try (Region same = other.open(region.id())) {
                assertThat(same.read(0, 1)).containsExactly(1);
            }
            region.delete();
            assertThat(mappingsOf(37 * MIB)).isEqualTo(1);
            Eventually.holds(() -> assertThat(one.node().number("usedBytes")).isZero());

            one.create(RegionSpec.ofSize(97 * MIB)).write(0, new byte[1]);

            Eventually.holds(() -> assertThat(mappingsOf(37 * MIB)).isZero());
            assertThat(mappingsOf(97 * MIB)).isEqualTo(1);
        }
        Eventually.holds(() -> assertThat(mappingsOf(97 * MIB)).isZero());
    }

    @Test
    void aStoppedBrokerCostsDeadlinesButNoHolds() throws Exception {
        ConnectOptions impatient = options.timeout(Duration.ofSeconds(2));
        Eventually.holds(
                () -> assertThatCode(() -> Broker.connect(impatient.local(true)).close())
                        .doesNotThrowAnyException());
        try (Broker patient = Broker.connect(options);
                Broker broker = Broker.connect(impatient);
                Broker remote = Broker.connect(impatient.local(false))) {
            Region held = patient.create(RegionSpec.ofSize(32 * MIB));
            Region mine = broker.open(held.id());
            Region far = remote.get(held.id());
            signal("STOP");
            try {
                List<CompletableFuture<Void>> calls = Stream.<Runnable>of(
                                () -> broker.create(
                                        RegionSpec.ofSize(1).name("abandoned").label("long", "x".repeat(1000))),
                                broker::node,
                                () -> far.write(0, new byte[32 * MIB]))
                        .map(call -> CompletableFuture.runAsync(call, work -> new Thread(work).start()))
                        .toList();
                calls.forEach(call -> assertThatThrownBy(call::join).hasCauseInstanceOf(DeadlineException.class));
            } finally {
                signal("CONT");
            }

            Eventually.holds(() -> {
                assertThatCode(mine::refresh).doesNotThrowAnyException();
                assertThat(patient.regions().map(Region::id)).containsExactly(held.id());
                assertThat(patient.holds()).hasSize(2);
            });
            mine.close();
        }
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void aKilledBrokerFailsCallsClearlyAndLeavesWindowsUsable() {
        try (Broker broker = Broker.connect(options);
                Broker remote = Broker.connect(options.local(false))) {
            Region region = broker.create(RegionSpec.ofSize(MIB));
            ByteBuffer window = region.window().putInt(0, 42);

            process.process().destroyForcibly().onExit().join();

            assertThatThrownBy(() -> region.read(0, 1))
                    .isInstanceOf(BrokerGoneException.class)
                    .hasMessageContaining("connect() again");
            Eventually.holds(() -> assertThatThrownBy(broker::node).isInstanceOf(BrokerGoneException.class));
            assertThatThrownBy(remote::node)
                    .isInstanceOf(BrokerUnreachableException.class)
                    .hasMessageContaining(process.url());
            broker.close();
            System.gc();
            assertThat(window.putInt(MIB - 4, 1).getInt(0)).isEqualTo(42);
        }
    }

    private static void signal(String name) throws Exception {
        Programs.run(
                        Map.of(),
                        "sh",
                        "-c",
                        "kill -" + name + " " + process.process().pid())
                .expect(0);
    }

    private static long mappingsOf(long bytes) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("memfd:"))
                .map(line -> line.split("[- ]", 3))
                .filter(range -> Long.parseUnsignedLong(range[1], 16) - Long.parseUnsignedLong(range[0], 16) == bytes)
                .count();
    }
}
