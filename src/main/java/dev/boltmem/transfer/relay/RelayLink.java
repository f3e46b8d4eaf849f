package dev.boltmem.transfer.relay;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.memory.ScratchPool;
import java.util.List;
import java.util.stream.Stream;

/** A way to a node through others, all of whose hops have one transport. A new way is a new link. */
final class RelayLink implements Link {
    /** What one batch takes of each relay's memory while it passes. */
    static final BatchLimit BATCH_LIMIT = new BatchLimit(ScratchPool.BUFFER_BYTES, 512);

    static final int MAX_WINDOW = 16;

    private final Relay relay;
    private final Transport transport;
    private final List<String> relays;
    private final List<String> hops;
    private final Runnable avoid;

    /** The relays are in order from this node. The callback looks for a way around them. */
    RelayLink(Relay relay, Transport transport, List<String> relays, String source, Runnable avoid) {
        this.avoid = avoid;
        this.relay = relay;
        this.transport = transport;
        this.relays = relays;
        this.hops = Stream.concat(relays.stream(), Stream.of(source)).toList();
    }

    @Override
    public Transport transport() {
        return transport;
    }

    @Override
    public List<String> relays() {
        return relays;
    }

    @Override
    public boolean isUp() {
        return true;
    }

    /** Enough for every hop to have one batch moving and the next one waiting. */
    @Override
    public int window() {
        return Math.min(MAX_WINDOW, 2 * hops.size() + 2);
    }

    @Override
    public BatchLimit batchLimit(long transferBytes) {
        return BATCH_LIMIT;
    }

    @Override
    public View view() {
        return new View(transport, "up", null, null, null, null, null, null, null);
    }

    @Override
    public void fetch(Batch batch) {
        Futures.then(relay.fetch(hops, transport, batch), done -> batch.succeed(), problem -> {
            boolean isLasting = problem.code() == Code.NO_ROOM || problem.code() == Code.PEER_UNAVAILABLE;
            if (isLasting && !batch.unwanted().isDone()) {
                avoid.run();
            }
            batch.fail(blame(problem));
        });
    }

    /** What the source says of its region stands. Any other failure is this way's, and another may work. */
    private Problem blame(Problem problem) {
        return problem.code() == Code.REGION_FAILED || problem.code() == Code.OUT_OF_RANGE
                ? problem
                : Problem.of(
                        problem.code() == Code.PEER_UNAVAILABLE ? Code.PEER_UNAVAILABLE : Code.LINK_FAILED,
                        "The relay through %s failed. %s",
                        String.join(", ", relays),
                        problem.detail());
    }
}
