package dev.boltmem.rdma.process;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Text;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.platform.VerbsDevice;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The slabs that the link process has mapped, and their registrations, which it makes one MR at a time. */
final class MemoryTable {
    private static final class Job {
        final LinkProtocol.Register request;
        final List<VerbsDevice.MemoryRegion> regions;
        long nanos;

        Job(LinkProtocol.Register request, List<VerbsDevice.MemoryRegion> regions) {
            this.request = request;
            this.regions = regions;
        }

        long registeredBytes() {
            return regions.stream().mapToLong(VerbsDevice.MemoryRegion::length).sum();
        }
    }

    private final OwnPort port;
    private final BrokerSocket broker;
    private final long extentBytes;
    private final Runnable beforeKeys;
    private final Map<String, MappedSlab> slabs = new HashMap<>();
    private final Map<String, Job> jobs = new LinkedHashMap<>();
    private final Deque<Job> unfinished = new ArrayDeque<>();
    private final List<Job> refused = new ArrayList<>();

    /** The callback runs before keys are reported, so that the count of MRs is never behind them. */
    MemoryTable(OwnPort port, BrokerSocket broker, long extentBytes, Runnable beforeKeys) {
        this.beforeKeys = beforeKeys;
        this.port = port;
        this.broker = broker;
        this.extentBytes = extentBytes;
    }

    MappedSlab slab(String id) {
        return requireNonNull(slabs.get(id), id);
    }

    void map(LinkProtocol.SlabRef slab, Descriptor descriptor) throws IOException {
        SharedMemory memory = SharedMemory.attach(descriptor, slab.size());
        slabs.put(slab.slab(), new MappedSlab(memory, extentBytes, refusal -> reportUnusable(slab.slab(), refusal)));
    }

    private void reportUnusable(String slab, IOException refusal) {
        String error =
                "The device refuses memory that was registered after the link came up (" + refusal.getMessage() + ").";
        broker.tell(LinkProtocol.KEYS, new LinkProtocol.Keys(slab, List.of(), error, true, 0));
    }

    void unmap(String id) throws IOException {
        deregister(id);
        MappedSlab slab = slabs.remove(id);
        if (slab != null) {
            slab.memory.close();
        }
        // Its MRs may be what another slab was short of.
        unfinished.addAll(refused);
        refused.clear();
    }

    void register(LinkProtocol.Register request) {
        boolean wholeSlab = request.access() == LinkProtocol.Access.LOCAL;
        Job job = new Job(request, wholeSlab ? slab(request.slab()).extents : new ArrayList<>());
        jobs.put(request.id(), job);
        unfinished.add(job);
        if (!port.hasProtectionDomain()) {
            report(job, Advice.portDown(port.name, port.isThunderbolt()), false);
        }
    }

    void deregister(String id) throws IOException {
        Job job = jobs.remove(id);
        if (job != null) {
            unfinished.remove(job);
            refused.remove(job);
            for (VerbsDevice.MemoryRegion region : job.regions) {
                port.deregister(region);
            }
        }
    }

    boolean hasWork() {
        return port.hasProtectionDomain() && !unfinished.isEmpty();
    }

    /** One MR a call, so that a huge slab does not hold up the transfers that are running. */
    void registerNext() {
        Job job = unfinished.getFirst();
        LinkProtocol.Register request = job.request;
        long done = job.registeredBytes();
        long left = request.length() - done;
        long length = request.access() == LinkProtocol.Access.LOCAL ? Math.min(left, extentBytes) : left;
        long start = System.nanoTime();
        String error = null;
        try {
            port.checkWiredRoom(length);
            job.regions.add(port.register(addressOf(request) + done, length, request.access()));
        } catch (IOException failure) {
            error = Text.causeOf(failure);
            refused.add(job);
        }
        job.nanos += System.nanoTime() - start;
        if (error != null || length == left) {
            unfinished.removeFirst();
            report(job, error, true);
        }
    }

    private long addressOf(LinkProtocol.Register request) {
        return slab(request.slab()).memory.address() + request.offset();
    }

    private void report(Job job, @Nullable String error, boolean tried) {
        long start = addressOf(job.request);
        List<LinkProtocol.Extent> extents = job.regions.stream()
                .map(mr ->
                        new LinkProtocol.Extent(mr.address() - start, mr.length(), mr.address(), mr.lkey(), mr.rkey()))
                .toList();
        beforeKeys.run();
        broker.tell(LinkProtocol.KEYS, new LinkProtocol.Keys(job.request.id(), extents, error, tried, job.nanos));
    }
}
