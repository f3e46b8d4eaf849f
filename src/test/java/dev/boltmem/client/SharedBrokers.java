package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TempFolders;
import dev.boltmem.testing.TestBroker;

/** Two peers, started once for the tests of the client and the command line. A test empties them when it ends. */
public final class SharedBrokers {
    /** Has room for a region past 2 GiB. */
    public static final TestBroker HERE = TestBroker.start("studio-1", "boltmem.capacity=2112MiB");

    /** Carries all traffic between the two. */
    public static final Relay CABLE = new Relay(HERE.peerPort());

    public static final TestBroker THERE = TestBroker.start("studio-2", "boltmem.peers=127.0.0.1:" + CABLE.port());

    static {
        HERE.awaitLinkWith(THERE, "tcp");
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            TempFolders.delete(HERE.socket().getParent());
            TempFolders.delete(THERE.socket().getParent());
        }));
    }

    private SharedBrokers() {}

    public static void emptyOut() {
        CABLE.setSlow(false);
        HERE.delete("/cache").expect(200);
        THERE.delete("/cache").expect(200);
        HERE.json("/regions?limit=10000")
                .get("regions")
                .forEach(region -> HERE.delete("/regions/" + region.get("id").asString()));
        Eventually.holds(() -> {
            if (!HERE.json("/holds").get("holds").isEmpty()) {
                System.gc();
            }
            assertThat(HERE.json("/node").get("usedBytes").asLong()).isZero();
        });
        THERE.emptyOut();
    }
}
