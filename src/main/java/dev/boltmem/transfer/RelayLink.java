package dev.boltmem.transfer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Futures;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.peer.Batch;
import dev.boltmem.peer.Link;
import dev.boltmem.peer.Transport;
import java.util.List;
import java.util.stream.Stream;

/** A way to a node through others, all of whose hops have one transport. A new way is a new link. */
final class RelayLink implements Link {
    /** What one batch takes of each relay's memory while it passes. */
    static final Appetite APPETITE = new Appetite(4 * Sizes.MIB, 512);

    private final Relay relay;
    private final Transport transport;
    private final List<String> relays;
    private final List<String> hops;

    /** The relays are in order from this node. */
    RelayLink(Relay relay, Transport transport, List<String> relays, String source) {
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
        return Math.min(16, 2 * hops.size() + 2);
    }

    @Override
    public Appetite appetite() {
        return APPETITE;
    }

    @Override
    public View view() {
        return new View(transport, "up", null, null, null, null, null, null);
    }

    @Override
    public void fetch(Batch batch) {
        Futures.then(
                relay.fetch(hops, transport, batch), done -> batch.succeed(), problem -> batch.fail(blame(problem)));
    }

    /** What the source says of its region stands. Any other failure is this way's, and another may work. */
    private Problem blame(Problem problem) {
        return problem.code() == Code.REGION_FAILED || problem.code() == Code.OUT_OF_RANGE
                ? problem
                : Problem.of(
                        Code.LINK_FAILED,
                        "The relay through %s failed. %s",
                        String.join(", ", relays),
                        problem.detail());
    }
}
