package dev.boltmem.tcp;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.peer.Cable;
import dev.boltmem.peer.Peer;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A session's data connections. Each has a slot, carries bytes one way, and has a thread at each end. */
final class Streams {
    static final String KIND = "tcp";

    private static final Logger LOG = LoggerFactory.getLogger(Streams.class);
    private static final String TO_DIALER = "toDialer";
    private static final String TO_ACCEPTOR = "toAcceptor";
    private static final Pattern SLOT = Pattern.compile("(" + TO_DIALER + "|" + TO_ACCEPTOR + ")(\\d\\d?)");
    private static final long REDIAL_MS = 100;

    private final Peer peer;
    private final TcpLink link;
    private final Function<NativeSocket, BatchSender> senders;
    private final Map<String, NativeSocket> bySlot = new ConcurrentHashMap<>();

    Streams(Peer peer, TcpLink link, Function<NativeSocket, BatchSender> senders) {
        this.peer = peer;
        this.link = link;
        this.senders = senders;
    }

    void keepDialling(int eachWay) {
        for (int i = 0; i < eachWay; i++) {
            for (String slot : List.of(TO_DIALER + i, TO_ACCEPTOR + i)) {
                Threads.start("tcp-" + peer.node(), () -> keepDialling(slot));
            }
        }
    }

    private void keepDialling(String slot) {
        while (peer.isAlive()) {
            try {
                Cable over = peer.dataCable();
                use(slot, peer.open(over, KIND, slot), over);
            } catch (IOException failure) {
                LOG.debug("Cannot open a stream to {}: {}", peer.node(), failure.getMessage());
            }
            Threads.sleep(REDIAL_MS);
        }
    }

    void accept(String slot, NativeSocket socket) {
        Matcher parts = SLOT.matcher(slot);
        if (parts.matches() && Integer.parseInt(parts.group(2)) < TcpService.MAX_STREAMS) {
            Threads.start("tcp-" + peer.node(), () -> use(slot, socket, null));
        } else {
            socket.close();
        }
    }

    private void use(String slot, NativeSocket socket, @Nullable Cable over) {
        NativeSocket replaced = bySlot.put(slot, socket);
        if (replaced != null) {
            replaced.close();
        }
        BooleanSupplier current =
                () -> peer.isAlive() && socket.equals(bySlot.get(slot)) && Objects.equals(over, peer.dataCable());
        try (socket) {
            if (slot.startsWith(TO_DIALER) == peer.isDialer()) {
                link.fetchOver(socket, current);
            } else if (current.getAsBoolean()) {
                senders.apply(socket).serve();
            }
        } catch (IOException ended) {
            LOG.debug("A stream with {} ended: {}", peer.node(), ended.getMessage());
        } finally {
            bySlot.remove(slot, socket);
        }
    }

    /** While the session lasts, they are dialled again. */
    void close() {
        bySlot.values().forEach(NativeSocket::close);
    }
}
