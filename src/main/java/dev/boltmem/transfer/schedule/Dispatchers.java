package dev.boltmem.transfer.schedule;

import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Serial;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Link;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import io.micrometer.core.instrument.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A dispatcher for each source node, and the serial executor that all of their state belongs to. */
public final class Dispatchers implements PeerService, AutoCloseable {
    public static final long CHECK_PERIOD_MS = 100;

    public final Serial serial = new Serial();
    private final Clock clock;
    private final Dispatcher local;
    private final Map<Peer, Dispatcher> byPeer = new HashMap<>();
    private final Timers.Scheduled checks;

    public Dispatchers(Link localLink, Timers timers, Clock clock) {
        this.clock = clock;
        List<Link> localLinks = List.of(localLink);
        local = new Dispatcher(() -> localLinks, serial);
        checks = timers.every(CHECK_PERIOD_MS, () -> serial.execute(this::checkProgress));
    }

    @Override
    public void attach(Peer peer) {
        peer.onLinksChanged(() -> serial.execute(() -> of(peer).linksChanged()));
        peer.whenEnded(problem -> serial.execute(() -> of(peer).stopAll(problem)));
    }

    /** Call in a serial task. */
    public void start(Flow flow) {
        Peer source = flow.route.source();
        if (source != null && !source.isAlive()) {
            flow.stop(source.rpc().ended().join());
            serial.execute(flow::end);
        } else {
            of(source).add(flow);
        }
    }

    /** Call in a serial task. */
    public void stop(Flow flow, Problem why) {
        of(flow.route.source()).stop(flow, why);
    }

    private Dispatcher of(@Nullable Peer source) {
        return source == null ? local : byPeer.computeIfAbsent(source, peer -> new Dispatcher(peer::links, serial));
    }

    private void checkProgress() {
        long now = clock.monotonicTime();
        local.checkProgress(now);
        byPeer.values().forEach(dispatcher -> dispatcher.checkProgress(now));
        byPeer.entrySet()
                .removeIf(entry -> !entry.getKey().isAlive() && entry.getValue().isIdle());
    }

    @Override
    public void close() {
        checks.cancel();
    }
}
