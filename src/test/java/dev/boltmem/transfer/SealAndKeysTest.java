package dev.boltmem.transfer;

import static dev.boltmem.common.Sizes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.app.Broker;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Range;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Description;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.NewRegion;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.Registrations;
import dev.boltmem.region.RemoteAccess;
import dev.boltmem.region.Waits;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.State;
import dev.boltmem.transfer.relay.Buffers;
import dev.boltmem.transfer.source.Leases;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A device that takes its time to withdraw an rkey. Until it has, a region must not look sealed. */
class SealAndKeysTest implements RemoteAccess {
    private final CompletableFuture<Void> asked = new CompletableFuture<>();
    private final CompletableFuture<Void> keyDead = new CompletableFuture<>();
    private final TestBroker server = TestBroker.start("a");
    private final Broker memory = server.inside();
    private final NodeIdentity node = memory.identity;
    private final Timers timers = new Timers("test");
    private final Regions regions =
            new Regions(node, memory.allocator, memory.holds, new Registrations(List.of()), this, timers.clock());

    @Override
    public void checkPossible() {}

    @Override
    public void expose(Range range, long size) {}

    @Override
    public CompletableFuture<Void> makeReadOnly(Range range) {
        asked.complete(null);
        return keyDead;
    }

    @Override
    public CompletableFuture<Void> revoke(Range range) {
        return keyDead;
    }

    @AfterEach
    void stop() {
        regions.deleteAll("the test is over");
        timers.close();
        server.close();
    }

    private Hold create(String name) {
        return regions.create(
                new NewRegion(name, Description.of(MIB, null, null, null), null, List.of(), true, true, null),
                Holder.http("test"));
    }

    @Test
    void aSealRefusesWritersAtOnceAndShowsOnceTheKeyIsDead() {
        try (Hold hold = create("kv")) {
            CompletableFuture<Void> sealed = regions.seal(hold.region());
            assertThat(hold.region().status().sealed()).isFalse();
            assertThatThrownBy(hold::beginWrite).hasMessageContaining("is sealed");

            keyDead.complete(null);
            assertThat(sealed).isCompleted();
            assertThat(hold.region().status().sealed()).isTrue();
        }
    }

    @Test
    void aRefusedSealLeavesTheKeyAlone() {
        try (Hold hold = create("kv")) {
            hold.beginWrite();
            assertThatThrownBy(() -> regions.seal(hold.region()).join()).hasMessageContaining("cannot be sealed");
            assertThat(asked).isNotDone();
            hold.region().checkWritable();
            keyDead.complete(null);
        }
    }

    @Test
    void aTransfersSealAndSignalWaitForTheKey() {
        Peers peers = new Peers(node, timers);
        try (Hold source = create("source");
                Hold destination = create("kv");
                Topology topology = new Topology(node, peers);
                Transfers transfers = new Transfers(
                        node,
                        regions,
                        new Waits(regions, timers, timers.clock()),
                        memory.allocator,
                        new Buffers(memory.scratch, memory.holds, new SimpleMeterRegistry()),
                        peers,
                        topology,
                        new Leases(regions, memory.holds),
                        timers,
                        new SimpleMeterRegistry())) {
            Order.Source from = new Order.Source("a", source.region().id(), null);
            Order.Destination to = new Order.Destination("a", "kv", false, null, false, null);
            Transfer transfer = transfers
                    .submit(id -> new Order(id, from, to, null, null, 5L, true, 60_000))
                    .join();
            assertThat(asked).succeedsWithin(Eventually.PATIENCE);
            assertThat(destination.region().status()).isEqualTo(new Region.Status(false, 0, null, null));
            assertThat(transfer.report().state()).isEqualTo(State.RUNNING);

            keyDead.complete(null);
            assertThat(transfer.whenEnded()).succeedsWithin(Eventually.PATIENCE);
            assertThat(destination.region().status()).isEqualTo(new Region.Status(true, 5, null, null));
        }
    }
}
