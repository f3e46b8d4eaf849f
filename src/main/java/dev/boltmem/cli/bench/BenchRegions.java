package dev.boltmem.cli.bench;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.client.RegionSpec;
import dev.boltmem.client.Segment;
import dev.boltmem.client.Transfer;
import dev.boltmem.client.TransferOptions;
import dev.boltmem.client.Wait;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;

/**
 * Makes a benchmark's regions and transfers, and takes them all back on closing, which a signal may do at any moment.
 * Each region has a time to live from its first moment, for when the process is killed.
 */
final class BenchRegions implements AutoCloseable {
    final String node;
    final String peer;

    private final Broker broker;
    private final Broker forTransfers;
    private final long ttlSeconds;
    private final String prefix = "bench-" + UUID.randomUUID() + "-";
    private final Map<String, String> nodeByName = new LinkedHashMap<>();
    private final List<Transfer> running = new ArrayList<>();
    private int made;
    private volatile boolean closed;

    /** Transfers start as a worker's do, over the socket if it is in reach. Regions are made over HTTP, with no hold. */
    BenchRegions(Broker broker, Broker forTransfers, String peer, long ttlSeconds) {
        this.forTransfers = forTransfers;
        this.broker = broker;
        this.node = broker.node().text("node");
        this.peer = peer;
        this.ttlSeconds = ttlSeconds;
    }

    synchronized Region makeHere(long bytes) {
        return broker.create(RegionSpec.ofSize(bytes).name(nameOn(node)).ttlSeconds(ttlSeconds));
    }

    /** A transfer of one byte makes the whole region, so that no timed one waits for memory. */
    Region makeOnPeer(Region like, String transport) {
        String name = nameOn(peer);
        TransferOptions oneByte = TransferOptions.defaults()
                .to(name)
                .ttlSeconds(ttlSeconds)
                .transport(transport)
                .segments(List.of(new Segment(0, 0, 1)));
        start(client -> client.push(like, peer, oneByte)).await();
        return broker.get(name, peer, Wait.NONE);
    }

    /** Noted before the region is asked for, as a call that fails may still have made it. */
    private synchronized String nameOn(String owner) {
        checkOpen();
        String name = prefix + ++made;
        nodeByName.put(name, owner);
        return name;
    }

    /** Pushes, pulls or copies, as the regions' nodes require. */
    Transfer start(Region from, Region to, TransferOptions options) {
        TransferOptions into = options.to(to.id()).create(false);
        return start(client ->
                from.node().equals(peer) ? client.pull(from.id(), peer, into) : client.push(from, to.node(), into));
    }

    private synchronized Transfer start(Function<Broker, Transfer> call) {
        checkOpen();
        running.removeIf(earlier -> earlier.state() != Transfer.State.RUNNING);
        Transfer transfer = call.apply(forTransfers);
        running.add(transfer);
        return transfer;
    }

    void renew(Region region) {
        region.renew(ttlSeconds);
    }

    /** The region must be sealed. */
    String checksum(Region region) {
        return region.checksum(Duration.ofSeconds(ttlSeconds));
    }

    synchronized void delete(Region region) {
        delete(region.name().orElseThrow());
    }

    private void delete(String name) {
        try {
            broker.delete(name, Objects.requireNonNullElse(nodeByName.remove(name), node));
        } catch (ApiException.NotFound | ApiException.RegionGone | ApiException.RegionFailed absent) {
            // It was never made, or has gone by itself.
        }
    }

    /** Tries every step, since a peer that is down must not keep this node's memory in use. */
    synchronized void deleteAll() {
        List<Runnable> steps = new ArrayList<>();
        running.stream()
                .filter(transfer -> transfer.state() == Transfer.State.RUNNING)
                .forEach(transfer -> steps.add(transfer::cancel));
        running.clear();
        nodeByName.keySet().forEach(name -> steps.add(() -> delete(name)));
        List<BoltmemException> failures = new ArrayList<>();
        for (Runnable step : steps) {
            try {
                step.run();
            } catch (ApiException refused) {
                failures.add(refused);
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
    }

    private void checkOpen() {
        if (closed) {
            throw CommandFailure.of(ExitCode.INTERRUPTED, "Interrupted.");
        }
    }

    @Override
    public void close() {
        closed = true;
        deleteAll();
    }
}
