package dev.boltmem.cache;

import static dev.boltmem.cache.Chain.count;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.link.Link;
import dev.boltmem.peer.Feature;
import dev.boltmem.peer.Peer;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

/** Node b reaches a through a proxy, and c directly. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CachePeersTest {
    private static final int MIB = 1 << 20;

    private final TestBroker a = TestBroker.start("a");
    private final FaultyProxy proxy = new FaultyProxy(a.peerPort());
    private final TestBroker b = TestBroker.start("b", proxy.peersSetting());
    private final TestBroker c = TestBroker.start("c", TestBroker.peersSetting(b));

    CachePeersTest() throws IOException {}

    @BeforeEach
    void awaitSessions() {
        a.awaitLinkWith(b, "tcp");
        b.awaitLinkWith(c, "tcp");
        Eventually.holds(() -> assertThat(c.inside().peers.with(Feature.CACHE))
                .hasSize(2)
                .allMatch(peer -> peer.links().stream().anyMatch(Link::isUp)));
        Eventually.holds(
                () -> assertThat(b.inside().peers.get("a").silentForMs()).isLessThan(2L * Peer.HEARTBEAT_MS));
    }

    @AfterEach
    void leavesNoPinOrLease() {
        proxy.heal();
        for (TestBroker node : List.of(a, b, c)) {
            node.awaitEmpty();
            Eventually.holds(() -> {
                node.delete("/cache").expect(200);
                assertThat(node.inside().allocator.lentBytes()).isZero();
            });
        }
    }

    @AfterAll
    void stop() throws IOException {
        Stream.of(c, b, a).forEach(TestBroker::close);
        proxy.close();
    }

    @Test
    void aRunComesFromSeveralNodes() {
        new Chain(1, 2, MIB + 1).putAll(a);
        assertThat(new Chain(1, 2, MIB + 1).read(c)).containsExactly("a", "a");
        new Chain(1, 4, MIB + 1).putAll(c);
        new Chain(1, 1, MIB + 1).putAll(b);

        assertThat(new Chain(1, 5, MIB + 1).read(b))
                .hasSize(4)
                .startsWith("memory")
                .endsWith("c", "c");
        assertThat(new Chain(1, 5, MIB + 1).read(b)).containsOnly("memory");
    }

    @Test
    void aDeeperSnapshotOnAPeerWins() {
        Chain chain = new Chain(2, 5, 1000);
        chain.put(b, 1, "snapshot=true");
        chain.put(a, 3, "snapshot=true");

        JsonNode hit = chain.lookUp(b, "'snapshot': true, 'pinMs': 0");

        assertThat(hit.get("first").asInt()).isEqualTo(3);
        assertThat(hit.findValuesAsString("source")).containsExactly("a");
    }

    @Test
    void lookupsAtOnceAllSucceedAndTheBytesTravelOnce() {
        Chain chain = new Chain(3, 8, 4 * MIB).putAll(a);
        long before = proxy.bytesCarried();

        List<CompletableFuture<List<String>>> lookups = Stream.generate(
                        () -> CompletableFuture.supplyAsync(() -> chain.read(b), work -> new Thread(work).start()))
                .limit(4)
                .toList();

        assertThat(lookups).allSatisfy(lookup -> assertThat(lookup.join()).hasSize(8));
        assertThat(proxy.bytesCarried() - before).isBetween(31L * MIB, 33L * MIB);
    }

    @Test
    void aFrozenPeerGivesAShorterHit() {
        Chain chain = new Chain(4, 3, 1000).putAll(a);
        new Chain(4, 1, 1000).putAll(b);
        long before = count(b, "/misses/peer_silent");

        proxy.freeze();

        assertThat(chain.read(b)).containsExactly("memory");
        assertThat(count(b, "/misses/peer_silent")).isEqualTo(before + 1);
    }

    @Test
    void aFetchThatStallsEndsAtTheTimeoutAndOneThatIsCutIsTriedAgainLater() {
        Chain chain = new Chain(5, 2, 16 * MIB).putAll(a);
        long before = count(b, "/misses/timeout");
        proxy.stallAfter(MIB);

        assertThat(chain.lookUp(b, "'timeoutMs': 500").get("entries")).isEmpty();
        assertThat(count(b, "/misses/timeout")).isEqualTo(before + 1);

        proxy.cutEverything();
        proxy.heal();
        Eventually.holds(() -> assertThat(chain.read(b)).hasSize(2));
    }

    @Test
    void bytesThatAreDamagedOnTheWayAreFetchedAgain() {
        Chain chain = new Chain(6, 1, 8 * MIB).putAll(a);
        long before = proxy.bytesCarried();
        proxy.damage(1);
        assertThat(chain.read(b)).containsExactly("a");
        assertThat(proxy.bytesCarried() - before).isGreaterThan(8L * MIB + 100_000);
    }

    @Test
    void whatAPeerHasCopiedIsEvictedFirst() {
        Chain older = new Chain(7, 1, 30 * MIB).putAll(a);
        Chain copied = new Chain(8, 1, 30 * MIB).putAll(a);
        copied.read(b);
        a.awaitEmpty();

        new Chain(9, 1, 30 * MIB).putAll(a);

        assertThat(older.read(a)).containsExactly("memory");
        assertThat(copied.read(a)).containsExactly("b");
    }

    @Test
    void clearingEverywhereReachesNodesThatAreNotNeighbours() {
        Chain chain = new Chain(10, 2, 10).putAll(a).putAll(b).putAll(c);

        JsonNode cleared = c.delete("/cache?everywhere=true").expect(200).json();

        assertThat(cleared.get("entries").asInt()).isEqualTo(6);
        assertThat(cleared.get("unanswered")).isEmpty();
        assertThat(chain.read(c)).isEmpty();
    }
}
