package dev.boltmem.region;

import static dev.boltmem.common.Sizes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Slab;
import dev.boltmem.memory.SlabFactory;
import dev.boltmem.platform.MemoryHeadroom;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.MockClock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RegionLifecycleTest {
    private static final Holder HOLDER = Holder.transfer("t");

    @TempDir
    Path root;

    private final MockClock clock = new MockClock();
    private final CompletableFuture<Void> revoked = new CompletableFuture<>();
    private Allocator allocator;
    private Holds holds;
    private Regions regions;

    @BeforeEach
    void start() {
        NodeIdentity node = NodeIdentity.startingNow("test");
        allocator = new Allocator(MIB, MIB, new SlabFactory(node, new MemoryHeadroom(root), List.of()), Clock.SYSTEM);
        holds = new Holds(allocator, clock);
        RemoteAccess slowToRevoke = new RemoteAccess() {
            @Override
            public void checkPossible() {}

            @Override
            public void expose(Range range, long size) {}

            @Override
            public CompletableFuture<Void> makeReadOnly(Range range) {
                return revoked;
            }

            @Override
            public CompletableFuture<Void> revoke(Range range) {
                return revoked;
            }
        };
        regions = new Regions(node, allocator, holds, new Registrations(List.of()), slowToRevoke, clock);
    }

    private Region create(String name, Long ttlSeconds, boolean remoteAccess, Owner owner) {
        NewRegion request = new NewRegion(
                name, Description.of(100, null, null, null), ttlSeconds, List.of(), remoteAccess, true, owner);
        try (Hold hold = regions.create(request, HOLDER)) {
            return hold.region();
        }
    }

    private long usedBytes() {
        return allocator.usage().usedBytes();
    }

    @Test
    void anExpiredRegionIsGoneAtOnceWithNoSweep() {
        create("kv", 10L, false, null);
        clock.add(Duration.ofSeconds(10).minusNanos(1));
        assertThat(regions.find("kv")).isNotNull();

        clock.add(Duration.ofNanos(1));
        assertThat(regions.find("kv")).isNull();
        assertThat(usedBytes()).isZero();
    }

    @Test
    void renewingCountsFromNow() {
        Region region = create("kv", 10L, false, null);
        clock.addSeconds(9);
        regions.renew(region, 5);
        clock.addSeconds(4);
        regions.expireDue();
        assertThat(regions.count()).isOne();

        clock.addSeconds(1);
        regions.expireDue();
        assertThat(regions.count()).isZero();
    }

    @Test
    void bytesAreFreedWithTheLastHoldAndTheNameAtOnce() {
        Region old = create("kv", null, false, null);
        Hold first = regions.open("kv", HOLDER);
        regions.delete(old).join();
        Hold second = holds.share(first);
        Region fresh = create("kv", null, false, null);
        assertThat(fresh.range().offset()).isNotEqualTo(old.range().offset());
        assertThatThrownBy(() -> holds.take(old, HOLDER)).hasMessageContaining("it was deleted");

        first.close();
        first.close();
        assertThat(holds.drainingBytes()).isEqualTo(Slab.PAGE_BYTES);
        assertThatThrownBy(() -> first.address(0, 1)).isInstanceOf(IllegalStateException.class);
        second.close();
        assertThat(holds.drainingBytes()).isZero();
        assertThat(usedBytes()).isEqualTo(Slab.PAGE_BYTES);

        regions.delete(old).join();
        assertThat(regions.find("kv")).isSameAs(fresh);
    }

    @Test
    void aRegionWithAnRkeyIsNotReusedUntilTheKeyIsDead() {
        CompletableFuture<Void> deleted = regions.delete(create("kv", null, true, null));
        assertThat(regions.find("kv")).isNull();
        assertThat(deleted).isNotDone();
        assertThat(holds.list(Long.MAX_VALUE)).extracting(Holds.View::kind).containsExactly("rkey");
        assertThat(usedBytes()).isPositive();

        revoked.complete(null);
        assertThat(deleted).isDone();
        assertThat(usedBytes()).isZero();
    }

    @Test
    void onlyRegionsThatWereNotKeptEndWithTheirOwner() {
        Owner owner = new Owner("w_1", 1);
        create("scratch", null, false, owner);
        regions.keep(List.of(create("weights", null, false, owner)));
        create("theirs", null, false, new Owner("w_2", 1));

        regions.deleteOwnedBy(owner);
        assertThat(regions.list(region -> true, null, 10).regions())
                .extracting(Region::name)
                .containsExactly("weights", "theirs");
    }
}
