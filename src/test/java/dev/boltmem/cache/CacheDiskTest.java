package dev.boltmem.cache;

import static dev.boltmem.cache.Chain.count;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.LoggedEvents;
import dev.boltmem.testing.TestBroker;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Clock;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.FileSystemUtils;

class CacheDiskTest {
    private static final int MIB = 1 << 20;

    private static String[] settings(Path data, String... more) {
        return Stream.concat(Stream.of("boltmem.data-dir=" + data, "boltmem.cache.disk=1GiB"), Stream.of(more))
                .toArray(String[]::new);
    }

    private static Path fileOf(Path data, String key) {
        return data.resolve("cache/v1/" + key.substring(0, 2) + "/" + key + ".entry");
    }

    private static void await(TestBroker broker, String pointer, long value) {
        Eventually.holds(() -> assertThat(count(broker, pointer)).isEqualTo(value));
    }

    @Test
    void entriesOutliveTheBrokerInPrivateFilesAndPeersReadThem(@TempDir Path data) throws IOException {
        Chain chain = new Chain(1, 3, MIB + 7);
        try (TestBroker first = TestBroker.start("a", settings(data))) {
            chain.putAll(first);
            await(first, "/diskEntries", 3);
            assertThatThrownBy(() -> TestBroker.start("twin", settings(data)))
                    .hasStackTraceContaining("Another broker keeps its cache in");
            LoggedEvents.take();
        }
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(fileOf(data, chain.key(0)))))
                .isEqualTo("rw-------");
        Path foreign = Files.writeString(data.resolve("cache/v1/.DS_Store"), "not ours");

        try (TestBroker a = TestBroker.start("a", settings(data));
                TestBroker b = TestBroker.start("b", TestBroker.peersSetting(a))) {
            a.awaitLinkWith(b, "tcp");
            assertThat(new Chain(1, 1, MIB + 7).read(a)).containsExactly("disk");
            Eventually.holds(() -> assertThat(chain.read(b)).hasSize(3));

            assertThat(a.delete("/cache").json().get("diskEntries").asInt()).isEqualTo(3);
            assertThat(fileOf(data, chain.key(0))).doesNotExist();
            assertThat(foreign).exists();
        }
    }

    /** Every later release must open the files under cache-v1, so never change them. */
    @Test
    void theFilesOfVersion1Open(@TempDir Path data) throws IOException {
        FileSystemUtils.copyRecursively(Path.of("src/test/resources/cache-v1"), data);
        try (TestBroker broker = TestBroker.start("a", settings(data))) {
            await(broker, "/diskEntries", 3);
            assertThat(Stream.of("1".repeat(64), "2".repeat(64), "2".repeat(64) + "?snapshot=true"))
                    .map(entry -> new String(
                            broker.get("/cache/entries/" + entry).expect(200).bytes(), UTF_8))
                    .containsExactly("first chunk", "second chunk", "a snapshot");
            assertThat(broker.json("/cache").findValuesAsString("identity")).containsExactly("a".repeat(64));
            try (Hit second = broker.inside().cache.open(Key.parse("2".repeat(64)))) {
                assertThat(second.entries().get(0).info.parent()).isEqualTo(Key.parse("1".repeat(64)));
            }
        }
    }

    @Test
    void anyDamageToAFileIsAShorterHit(@TempDir Path data) throws IOException {
        Stream<UnaryOperator<byte[]>> resized =
                Stream.of(0, 127, 128, 227, 229).map(length -> file -> Arrays.copyOf(file, length));
        Stream<UnaryOperator<byte[]>> flipped = IntStream.range(0, 228).mapToObj(at -> file -> {
            file[at] ^= 4;
            return file;
        });
        List<UnaryOperator<byte[]>> faults = Stream.concat(resized, flipped).toList();
        List<Chain> chains = IntStream.range(0, faults.size() + 2)
                .mapToObj(seed -> new Chain(seed, 2, 100))
                .toList();

        try (TestBroker broker = TestBroker.start("a", settings(data))) {
            chains.forEach(chain -> chain.putAll(broker));
            await(broker, "/diskEntries", 2L * chains.size());
            broker.create("all", 256 * MIB);
            broker.emptyOut();
            for (int i = 0; i < faults.size(); i++) {
                Path file = fileOf(data, chains.get(i).key(1));
                Files.write(file, faults.get(i).apply(Files.readAllBytes(file)));
            }
            Chain swapped = chains.get(faults.size());
            Files.write(fileOf(data, swapped.key(1)), Files.readAllBytes(fileOf(data, swapped.key(0))));
            Files.delete(fileOf(data, chains.get(faults.size() + 1).key(1)));

            assertThat(chains)
                    .allSatisfy(chain -> assertThat(chain.read(broker)).containsExactly("disk"));
            assertThat(count(broker, "/misses/damaged")).isEqualTo(chains.size());
            assertThat(swapped.put(broker, 1, "")).isEqualTo("stored");
            await(broker, "/diskEntries", chains.size() + 1);
        }
    }

    @Test
    void theDiskKeepsItsLimitAndItsBudgetAcrossARestart(@TempDir Path data) {
        Chain older = new Chain(1, 3, MIB);
        Chain newer = new Chain(2, 3, MIB);
        String[] settings = settings(data, "boltmem.cache.disk=4MiB", "boltmem.cache.disk-writes-per-day=6MiB");
        try (TestBroker broker = TestBroker.start("a", settings)) {
            older.putAll(broker);
            newer.putAll(broker);
            new Chain(3, 1, MIB).putAll(broker);
            await(broker, "/diskWrites/over_budget", 1);
            assertThat(count(broker, "/evictions/disk_full")).isEqualTo(2);
        }
        try (TestBroker broker = TestBroker.start("a", settings)) {
            assertThat(older.read(broker)).containsExactly("disk");
            assertThat(newer.read(broker)).containsExactly("disk", "disk", "disk");
            new Chain(4, 1, 3 * MIB).putAll(broker);
            await(broker, "/diskWrites/over_budget", 1);
        }
    }

    @Test
    void aFolderThatIsDeletedComesBackWithTheEntriesThatANewOneNeeds(@TempDir Path data) throws IOException {
        try (TestBroker broker = TestBroker.start("a", settings(data))) {
            FileSystemUtils.deleteRecursively(data.resolve("cache/v1"));
            Path inTheWay = Files.writeString(data.resolve("cache/v1"), "");
            new Chain(1, 1, 10).putAll(broker);
            await(broker, "/diskWrites/failed", 1);

            Files.delete(inTheWay);
            new Chain(1, 2, 10).putAll(broker);
            await(broker, "/diskEntries", 2);
        }
    }

    @Test
    @Tag("long")
    void aKillAtAnyMomentLeavesOnlyWholeFiles(@TempDir Path data) {
        for (int round = 0; round < 4; round++) {
            try (TestBroker broker = TestBroker.startProcess("a", settings(data))) {
                for (int earlier = 0; earlier < round; earlier++) {
                    assertThat(new Chain(earlier, 15, 4 * MIB).read(broker)).hasSizeGreaterThan(earlier);
                }
                assertThat(count(broker, "/misses/damaged")).isZero();
                assertThat(broker.log()).doesNotContain("cannot be used");
                Chain chain = new Chain(round, 15, 4 * MIB);
                CompletableFuture<?> puts = CompletableFuture.runAsync(() -> chain.putAll(broker));
                int awaited = round;
                Eventually.holds(
                        () -> assertThat(fileOf(data, chain.key(awaited))).exists());
                broker.process().destroyForcibly();
                puts.exceptionally(killed -> null).join();
            }
        }
    }

    /** The scan is held back, so this shows that no lookup needs it. */
    @Test
    void filesAreFoundBeforeTheScan(@TempDir Path data) throws IOException {
        FileSystemUtils.copyRecursively(Path.of("src/test/resources/cache-v1"), data);
        CacheSettings settings = new CacheSettings(MIB, MIB, MIB, data.resolve("cache"));
        try (DiskTier disk = new DiskTier(settings, new CacheMetrics(new SimpleMeterRegistry()), Clock.systemUTC())) {
            assertThat(disk.find(Key.parse("1".repeat(64))).size()).isEqualTo("first chunk".length());
            assertThat(disk.find(Key.parse("3".repeat(64)))).isNull();
            assertThat(disk.size()).isZero();
        }
    }
}
