package dev.boltmem.rdma;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Registrar;
import dev.boltmem.memory.Registration;
import dev.boltmem.memory.RegistrationMetrics;
import dev.boltmem.memory.Slab;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.region.RemoteAccess;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Registers slabs with every port, and regions with {@code remoteAccess} on their own as well. */
public final class VerbsRegistrar implements Registrar, RemoteAccess {
    /** The offset counts from the region's start. The address is the one that goes with the keys. */
    record ExtentView(long offset, long length, String address, long lkey, long rkey) {}

    public record DeviceKeys(String device, long generation, boolean remoteAccess, List<ExtentView> extents) {}

    private record Exposure(String id, long size, List<Port> ports, CompletableFuture<Void> olderKeysDead) {}

    private final Ports ports;
    private final Map<Range, Exposure> exposures = new ConcurrentHashMap<>();
    private final AtomicLong lastExposure = new AtomicLong();

    public VerbsRegistrar(Ports ports) {
        this.ports = ports;
    }

    @Override
    public String kind() {
        return "verbs";
    }

    @Override
    public void register(Slab slab) {
        List<Port> all = ports.add(slab);
        if (all.isEmpty()) {
            ports.registrations.record(RegistrationMetrics.Outcome.UNAVAILABLE, 0);
        }
        await(onEach(all, port -> port.keys.addSlab(slab)));
    }

    @Override
    public void unregister(Slab slab) {
        await(onEach(ports.remove(slab), port -> port.keys.removeSlab(slab)));
    }

    @Override
    public Registration describe(Range range, long size) {
        Exposure exposure = exposures.get(range);
        List<DeviceKeys> found = new ArrayList<>();
        List<String> reasons = new ArrayList<>();
        for (Port port : exposure == null ? ports.all() : exposure.ports()) {
            Port.Running running = port.running();
            LinkProtocol.Keys keys =
                    port.keys.of(exposure == null ? range.slab().id() : exposure.id());
            List<ExtentView> extents =
                    keys == null ? List.of() : clip(keys.extents(), exposure == null ? range.offset() : 0, size);
            // A restart in between would pair new keys with the old generation.
            if (running != null && !extents.isEmpty() && port.view().generation() == running.child().generation) {
                found.add(new DeviceKeys(port.device, running.child().generation, exposure != null, extents));
            } else {
                reasons.add(whyNoKeys(port, keys));
            }
        }
        if (!found.isEmpty()) {
            return Registration.of(found);
        }
        return Registration.unavailable(Objects.requireNonNullElse(ports.whyNone(), String.join(" ", reasons)));
    }

    private static String whyNoKeys(Port port, LinkProtocol.@Nullable Keys keys) {
        if (keys == null || keys.error() == null) {
            return Objects.requireNonNullElse(port.view().reason(), port.device + " is still registering this memory.");
        }
        return keys.tried()
                ? "On " + port.device + ": " + keys.error() + " Transfers still work, through a staging buffer."
                : keys.error();
    }

    /** The parts of the extents that a region lies in; none unless they cover all of it. */
    private static List<ExtentView> clip(List<LinkProtocol.Extent> extents, long start, long size) {
        List<ExtentView> clipped = new ArrayList<>();
        long covered = 0;
        for (LinkProtocol.Extent extent : extents) {
            long from = Math.max(start, extent.offset());
            long length = Math.min(start + size, extent.offset() + extent.length()) - from;
            if (length > 0) {
                String address = "0x" + Long.toHexString(extent.address() + from - extent.offset());
                clipped.add(new ExtentView(from - start, length, address, extent.lkey(), extent.rkey()));
                covered += length;
            }
        }
        return covered == size ? clipped : List.of();
    }

    @Override
    public @Nullable String unavailable() {
        boolean usable = ports.all().stream()
                .map(Port::running)
                .anyMatch(running -> running != null && running.status().state() != LinkProtocol.PortState.DOWN);
        return usable ? null : ports.troubles();
    }

    @Override
    public Object devices() {
        return ports.all().stream().map(Port::view).toList();
    }

    @Override
    public void checkPossible() {
        ports.oneSided();
    }

    @Override
    public void expose(Range range, long size) {
        await(add(
                range,
                size,
                ports.oneSided(),
                LinkProtocol.Access.REMOTE_READ_WRITE,
                CompletableFuture.completedFuture(null)));
        String refusal = describe(range, size).reason();
        if (refusal != null) {
            throw Problem.of(Code.REQUIREMENT_NOT_MET, "The region cannot have a key of its own. %s", refusal);
        }
    }

    @Override
    public synchronized CompletableFuture<Void> makeReadOnly(Range range) {
        Exposure old = exposures.get(range);
        if (old == null) {
            return CompletableFuture.completedFuture(null);
        }
        CompletableFuture<Void> oldKeyDead = withdraw(old);
        return CompletableFuture.allOf(
                oldKeyDead, add(range, old.size(), old.ports(), LinkProtocol.Access.REMOTE_READ, oldKeyDead));
    }

    @Override
    public synchronized CompletableFuture<Void> revoke(Range range) {
        Exposure exposure = exposures.remove(range);
        return exposure == null ? CompletableFuture.completedFuture(null) : withdraw(exposure);
    }

    private CompletableFuture<Void> add(
            Range range, long size, List<Port> on, LinkProtocol.Access access, CompletableFuture<Void> olderKeysDead) {
        String id = "x" + lastExposure.incrementAndGet();
        exposures.put(range, new Exposure(id, size, on, olderKeysDead));
        LinkProtocol.Register request =
                new LinkProtocol.Register(id, range.slab().id(), range.offset(), size, access);
        return onEach(on, port -> port.keys.add(request));
    }

    private static CompletableFuture<Void> withdraw(Exposure exposure) {
        return CompletableFuture.allOf(
                exposure.olderKeysDead(), onEach(exposure.ports(), port -> port.keys.remove(exposure.id())));
    }

    private static CompletableFuture<Void> onEach(List<Port> all, Function<Port, CompletableFuture<Void>> action) {
        return CompletableFuture.allOf(all.stream().map(action).toArray(CompletableFuture<?>[]::new));
    }

    /** Past the deadline the work goes on, and regions show that it has not finished. */
    private void await(CompletableFuture<Void> work) {
        Threads.awaitEnd(work, ports.settings.startTimeoutMs());
    }
}
