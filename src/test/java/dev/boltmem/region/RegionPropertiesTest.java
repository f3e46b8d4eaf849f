package dev.boltmem.region;

import static dev.boltmem.memory.Slab.PAGE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.boltmem.common.Code;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.SlabFactory;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.RawMemory;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.MockClock;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.AfterTry;
import net.jqwik.api.lifecycle.BeforeTry;

/** Any order of calls, against a model of what the API promises. Every region takes one page. */
class RegionPropertiesTest {
    enum Call {
        CREATE,
        OPEN,
        SHARE,
        RELEASE,
        BEGIN_WRITE,
        END_WRITE,
        SEAL,
        SIGNAL,
        FAIL,
        RENEW,
        KEEP,
        DELETE,
        OWNER_ENDS,
        TIME_PASSES
    }

    record Step(Call call, int which, int amount) {}

    private static final class Expected {
        Region real;
        Owner owner;
        long expiresAt = Long.MAX_VALUE;
        boolean gone;
        boolean sealed;
        boolean failed;
        long signal;

        Code unlessLive() {
            return gone ? Code.REGION_GONE : null;
        }

        Code unlessUsable() {
            return failed ? Code.REGION_FAILED : unlessLive();
        }
    }

    private static final class Held {
        final Expected region;
        final Hold real;
        boolean writing;

        Held(Expected region, Hold real) {
            this.region = region;
            this.real = real;
        }
    }

    private static final class NoKeys implements RemoteAccess {
        @Override
        public void checkPossible() {}

        @Override
        public void expose(Range range, long size) {}

        @Override
        public CompletableFuture<Void> makeReadOnly(Range range) {
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public CompletableFuture<Void> revoke(Range range) {
            return CompletableFuture.completedFuture(null);
        }
    }

    private static final int CAPACITY_PAGES = 4;
    private static final Holder HOLDER = Holder.transfer("t");

    private final List<Expected> made = new ArrayList<>();
    private final List<Held> held = new ArrayList<>();
    private long seconds;
    private MockClock clock;
    private Allocator allocator;
    private Holds holds;
    private Regions regions;

    @BeforeTry
    void start() {
        made.clear();
        held.clear();
        NodeIdentity node = NodeIdentity.startingNow("test");
        SlabFactory slabs = new SlabFactory(node, new MemoryHeadroom(Path.of("/no-limits")), List.of());
        clock = new MockClock();
        allocator = new Allocator(CAPACITY_PAGES * PAGE_BYTES, CAPACITY_PAGES * PAGE_BYTES, slabs, Clock.SYSTEM);
        holds = new Holds(allocator, clock);
        regions = new Regions(node, allocator, holds, new Registrations(List.of()), new NoKeys(), clock);
    }

    @AfterTry
    void stop() {
        allocator.close();
    }

    @Provide
    Arbitrary<List<Step>> steps() {
        Arbitrary<Call> calls = Arbitraries.oneOf(
                Arbitraries.of(Call.class), Arbitraries.of(Call.class), Arbitraries.of(Call.CREATE, Call.RELEASE));
        return Combinators.combine(
                        calls,
                        Arbitraries.integers().between(0, 5),
                        Arbitraries.integers().between(0, 5))
                .as(Step::new)
                .list()
                .ofMinSize(10)
                .ofMaxSize(100);
    }

    @Property(seed = "1", tries = 400)
    void callsSucceedOrAreRefusedAsPromisedAndBytesLastAsLongAsAnyHold(@ForAll("steps") List<Step> steps) {
        for (Step step : steps) {
            take(step);
            compare();
        }
        regions.deleteAll("the test is over");
        held.forEach(hold -> hold.real.close());
        assertThat(allocator.usage().usedBytes()).isZero();
    }

    private void take(Step step) {
        switch (step.call()) {
            case CREATE -> create("name" + step.which(), step.amount());
            case OWNER_ENDS -> {
                regions.deleteOwnedBy(owner(step.which()));
                endAll(region -> owner(step.which()).equals(region.owner));
            }
            case TIME_PASSES -> {
                clock.addSeconds(step.amount());
                seconds += step.amount();
                endAll(region -> region.expiresAt <= seconds);
            }
            case SHARE, RELEASE, BEGIN_WRITE, END_WRITE -> {
                if (!held.isEmpty()) {
                    onHold(step.call(), recent(held, step.which()));
                }
            }
            default -> {
                if (!made.isEmpty()) {
                    onRegion(step.call(), recent(made, step.which()), step.amount());
                }
            }
        }
    }

    private void create(String name, int variant) {
        Long ttlSeconds = variant < 3 ? Long.valueOf(1 + 2L * variant) : null;
        Owner owner = variant % 3 == 0 ? null : owner(variant);
        NewRegion request =
                new NewRegion(name, Description.of(8, null, null, null), ttlSeconds, List.of(), false, true, owner);
        boolean taken = made.stream().anyMatch(region -> !region.gone && name.equals(region.real.name()));
        expect(taken ? Code.NAME_TAKEN : pagesInUse() == CAPACITY_PAGES ? Code.NO_ROOM : null, () -> {
            Hold hold = regions.create(request, HOLDER);
            Expected region = new Expected();
            region.real = hold.region();
            region.owner = owner;
            region.expiresAt = ttlSeconds == null ? Long.MAX_VALUE : seconds + ttlSeconds;
            assertThat(bytes(hold).getLong()).isZero();
            bytes(hold).putLong(markOf(region));
            made.add(region);
            held.add(new Held(region, hold));
        });
    }

    private void onHold(Call call, Held hold) {
        switch (call) {
            case SHARE -> held.add(new Held(hold.region, holds.share(hold.real)));
            case RELEASE -> {
                hold.real.close();
                hold.real.close();
                held.remove(hold);
            }
            case BEGIN_WRITE -> {
                Code unusable = hold.region.unlessUsable();
                Code refusal = unusable == null && hold.region.sealed ? Code.REGION_SEALED : unusable;
                hold.writing |= expect(hold.writing ? null : refusal, hold.real::beginWrite);
            }
            default -> {
                hold.real.endWrite();
                hold.writing = false;
            }
        }
    }

    private void onRegion(Call call, Expected region, int amount) {
        Region real = region.real;
        switch (call) {
            case OPEN ->
                expect(
                        region.gone ? Code.REGION_NOT_FOUND : region.unlessUsable(),
                        () -> held.add(new Held(region, regions.open(real.id(), HOLDER))));
            case SEAL -> {
                boolean written = held.stream().anyMatch(hold -> hold.region.equals(region) && hold.writing);
                Code refusal = region.unlessUsable() == null && written ? Code.WRITE_RUNNING : region.unlessUsable();
                if (expect(refusal, () -> real.seal(amount, null))) {
                    region.sealed = true;
                    region.signal = Math.max(region.signal, amount);
                }
            }
            case SIGNAL -> {
                if (expect(region.unlessUsable(), () -> real.raiseSignal(amount))) {
                    region.signal = Math.max(region.signal, amount);
                }
            }
            case FAIL -> region.failed |= expect(region.unlessLive(), () -> real.fail("on purpose"));
            case RENEW -> {
                if (expect(region.unlessLive(), () -> regions.renew(real, amount + 1L))) {
                    region.expiresAt = seconds + amount + 1;
                }
            }
            case KEEP -> {
                if (expect(region.unlessLive(), () -> regions.keep(List.of(real)))) {
                    region.owner = null;
                }
            }
            default -> {
                regions.delete(real).join();
                region.gone = true;
            }
        }
    }

    private void compare() {
        for (Expected region : made) {
            assertThat(regions.find(region.real.id())).isSameAs(region.gone ? null : region.real);
            assertThat(region.real.equals(regions.find(region.real.name()))).isEqualTo(!region.gone);
            Region.Status status = region.real.status();
            assertThat(List.of(status.sealed(), status.signal(), status.failure() != null))
                    .isEqualTo(List.of(region.sealed, region.signal, region.failed));
        }
        long live = made.stream().filter(region -> !region.gone).count();
        assertThat(regions.count()).isEqualTo(live);
        assertThat(holds.count()).isEqualTo(held.size());
        assertThat(allocator.usage().usedBytes()).isEqualTo(pagesInUse() * PAGE_BYTES);
        assertThat(holds.drainingBytes()).isEqualTo((pagesInUse() - live) * PAGE_BYTES);
        held.forEach(hold -> assertThat(bytes(hold.real).getLong()).isEqualTo(markOf(hold.region)));
    }

    /** Returns whether the call went through, which it must exactly when no refusal is expected. */
    private static boolean expect(Code refusal, Runnable call) {
        Problem problem = catchThrowableOfType(Problem.class, call::run);
        assertThat(problem == null ? null : problem.code()).isEqualTo(refusal);
        return problem == null;
    }

    private long pagesInUse() {
        return made.stream()
                .filter(region -> !region.gone || held.stream().anyMatch(hold -> hold.region.equals(region)))
                .count();
    }

    private void endAll(Predicate<Expected> ends) {
        made.stream().filter(ends).forEach(region -> region.gone = true);
    }

    private static <T> T recent(List<T> all, int which) {
        return all.get(all.size() - 1 - which % all.size());
    }

    private static Owner owner(int which) {
        return new Owner("w_" + which % 2, 1);
    }

    private static long markOf(Expected region) {
        return region.real.sequence();
    }

    private static ByteBuffer bytes(Hold hold) {
        return RawMemory.view(hold.address(0, 8), 8);
    }
}
