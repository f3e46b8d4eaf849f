package dev.boltmem.restart;

import dev.boltmem.cache.EntryRecorder;
import dev.boltmem.cache.PrefixCache;
import dev.boltmem.cache.SavedEntry;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import dev.boltmem.memory.SlabFactory;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Owner;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.SavedRegion;
import dev.boltmem.restart.keeper.Item;
import dev.boltmem.restart.keeper.KeeperLink;
import dev.boltmem.worker.ConnectionRecorder;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes over what the last broker left with the keeper, and from then on keeps the keeper's record true. */
public final class Restarts {
    @Schema(name = "Restart")
    public record View(
            @Nullable Long keeperPid,
            int adoptedRegions,
            int adoptedEntries,
            List<Long> awaitedPids,
            @Nullable String problem) {}

    private static final Logger LOG = LoggerFactory.getLogger(Restarts.class);

    private final KeeperLink keeper;
    private final Journal journal;
    private final @Nullable String lost;
    /** What the keeper had, and nothing has claimed yet. */
    private final Map<String, Item> unclaimed;

    private @Nullable KeptState kept;
    private @Nullable EarlierProcesses earlier;
    private int adoptedRegions;
    private int adoptedEntries;

    /** Refuses a record that it cannot read or has no room for, and then has changed nothing. */
    public Restarts(Path socket, long capacityBytes) throws IOException {
        keeper = new KeeperLink(socket);
        journal = new Journal(this::keepRecord);
        unclaimed = new HashMap<>(keeper.items());
        Item record = unclaimed.remove(Item.RECORD);
        lost = keeper.earlierKeeperDied() || (record == null && !unclaimed.isEmpty())
                ? "The last broker's regions are lost, since its keeper did not outlive it. This one started empty."
                : null;
        kept = read(record);
        long needed = kept.regions().keySet().stream().mapToLong(this::sizeOf).sum();
        if (needed > capacityBytes) {
            throw refusal("The keeper holds regions in %s of slabs, and boltmem.capacity is %s. Raise it"
                    .formatted(Sizes.format(needed), Sizes.format(capacityBytes)));
        }
    }

    private KeptState read(@Nullable Item record) throws IOException {
        Map<String, Long> sizes = new HashMap<>();
        unclaimed.values().stream()
                .filter(item -> item.name().startsWith(Item.SLAB))
                .forEach(slab -> sizes.put(slab.name().substring(Item.SLAB.length()), slab.bytes()));
        try {
            if (record != null) {
                journal.open(SharedMemory.attach(record.descriptor(), record.bytes()));
            }
            return KeptState.read(journal, sizes);
        } catch (IOException unreadable) {
            throw refusal("The keeper's record cannot be read: " + Text.sentence(Text.causeOf(unreadable))
                    + " Start the release that wrote it");
        }
    }

    private static IOException refusal(String causeAndRemedy) {
        return new IOException(
                causeAndRemedy + ", or free the memory with `boltmem stop --release`. Nothing has changed");
    }

    private long sizeOf(String slabId) {
        return Objects.requireNonNull(unclaimed.get(Item.SLAB + slabId)).bytes();
    }

    private void keepRecord(@Nullable SharedMemory memory) {
        if (memory == null) {
            keeper.drop(Item.RECORD);
        } else {
            keeper.put(new Item(Item.RECORD, memory.size(), memory.descriptor()));
        }
    }

    public void recordLinkProcess(ProcessHandle process) {
        KeptState.LinkProcess saved = new KeptState.LinkProcess(process.pid(), EarlierProcesses.startMsOf(process));
        String key = KeptState.LINK_PROCESS + saved.pid() + "@" + saved.startMs();
        journal.put(key, saved);
        Futures.onEnd(process.onExit(), () -> journal.remove(key));
    }

    /** Call it once, before anything is allocated. The result is for the workers' socket. */
    public ConnectionRecorder adopt(
            NodeIdentity node,
            SlabFactory slabs,
            Allocator allocator,
            Regions regions,
            Holds holds,
            PrefixCache cache,
            Duration grace)
            throws IOException {
        KeptState state = Objects.requireNonNull(kept);
        kept = null;
        AdoptedMemory adopted = new AdoptedMemory(allocator, regions, holds, cache);
        adoptSlabs(state, slabs, adopted);
        Runnable done = adopted.addUserOfAll();
        record(slabs, regions, cache);

        KeptConnections connections = new KeptConnections(node, keeper, journal, adopted);
        EarlierProcesses processes = new EarlierProcesses(connections, adopted, regions);
        earlier = processes;
        state.linkProcesses()
                .forEach((key, saved) ->
                        Futures.onEnd(processes.await(saved), () -> journal.remove(KeptState.LINK_PROCESS + key)));
        Set<Owner> expected = awaitWorkers(state, connections, processes);
        state.regions().values().stream()
                .flatMap(List::stream)
                .map(SavedRegion::owner)
                .filter(owner -> owner != null && !expected.contains(owner))
                .distinct()
                .forEach(regions::deleteOwnedBy);
        unclaimed.values().forEach(item -> {
            keeper.drop(item.name());
            item.descriptor().close();
        });
        done.run();
        adoptedRegions = regions.count();
        keeper.start(grace);
        if (lost != null) {
            LOG.warn("{}", lost);
        }
        LOG.info(
                "Adopted {} regions and {} cache entries. The keeper is process {}",
                adoptedRegions,
                adoptedEntries,
                keeper.keeperPid());
        return connections;
    }

    /** Regions come first. Cache entries for which the settings leave no room are dropped. */
    private void adoptSlabs(KeptState state, SlabFactory slabs, AdoptedMemory adopted) throws IOException {
        for (Map.Entry<String, List<SavedRegion>> inSlab : state.regions().entrySet()) {
            adopted.adoptRegions(claimSlab(inSlab.getKey(), slabs), inSlab.getValue());
        }
        for (Map.Entry<String, List<SavedEntry>> inSlab : state.entries().entrySet()) {
            if (adopted.hasRoomForEntries(sizeOf(inSlab.getKey()))) {
                adopted.adoptEntries(claimSlab(inSlab.getKey(), slabs), inSlab.getValue());
                adoptedEntries += inSlab.getValue().size();
            } else {
                inSlab.getValue().forEach(entry -> journal.remove(KeptState.ENTRY + entry.key()));
            }
        }
    }

    private Slab claimSlab(String id, SlabFactory slabs) throws IOException {
        Item item = Objects.requireNonNull(unclaimed.remove(Item.SLAB + id));
        return slabs.adopt(id, SharedMemory.attach(item.descriptor(), item.bytes()));
    }

    /** Returns the workers that will come back for the regions that they own. */
    private Set<Owner> awaitWorkers(KeptState state, KeptConnections connections, EarlierProcesses processes) {
        Set<Owner> expected = new HashSet<>();
        List<Runnable> watches = new ArrayList<>();
        state.connections().forEach((id, saved) -> {
            String kind = unclaimed.containsKey(Item.PIPE + id) ? Item.PIPE : Item.CONNECTION;
            boolean comesBack = kind.equals(Item.CONNECTION) && saved.owner().reconnects();
            Item item = comesBack || !saved.slabs().isEmpty() ? unclaimed.remove(kind + id) : null;
            if (item == null) {
                journal.remove(KeptState.CONNECTION + id);
                return;
            }
            if (comesBack) {
                expected.add(saved.owner());
            }
            watches.add(processes.await(new NativeSocket(item.descriptor()), connections.new Kept(kind, id, saved)));
        });
        watches.forEach(Runnable::run);
        return expected;
    }

    private void record(SlabFactory slabs, Regions regions, PrefixCache cache) {
        journal.write(List.of()); // So that slabs without a record can only mean that it was lost.
        slabs.onCreation(slab -> keeper.put(new Item(Item.SLAB + slab.id(), slab.size(), slab.descriptor())));
        slabs.onRetirement(slab -> keeper.drop(Item.SLAB + slab.id()));
        regions.recordWith(this::save);
        cache.recordWith(new EntryRecorder() {
            @Override
            public void save(SavedEntry entry) {
                journal.put(KeptState.ENTRY + entry.key(), entry);
            }

            @Override
            public void remove(String key) {
                journal.remove(KeptState.ENTRY + key);
            }
        });
    }

    /** The regions are read under the journal's lock, so whoever writes last writes the latest. */
    private void save(List<Region> regions) {
        synchronized (journal) {
            List<Journal.Change> changes = new ArrayList<>(regions.size());
            for (Region region : regions) {
                changes.add(new Journal.Change(KeptState.REGION + region.id(), region.saved()));
            }
            journal.write(changes);
        }
    }

    public View view() {
        String problem = journal.problem();
        return new View(
                keeper.keeperPid(),
                adoptedRegions,
                adoptedEntries,
                earlier == null ? List.of() : earlier.pids(),
                problem != null ? problem : lost);
    }
}
