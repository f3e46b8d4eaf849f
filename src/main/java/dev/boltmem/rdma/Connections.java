package dev.boltmem.rdma;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.platform.QueuePair;
import dev.boltmem.rdma.process.Gids;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.region.NewRegion;
import dev.boltmem.region.Regions;
import io.micrometer.core.instrument.Clock;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Workers' own RC queue pairs, each paired with one in a link process until it is deleted or expires. */
public final class Connections {
    /** The body of {@code POST /connections}: the worker's end. */
    @Schema(
            name = "CreateConnection",
            requiredProperties = {"gid", "qpNumber", "psn"})
    record Request(
            @Nullable String device,
            @Nullable String gid,
            @Nullable Long lid,
            @Nullable Long qpNumber,
            @Nullable Long psn,
            @Nullable Long mtu,
            @Schema(minimum = "1") @Nullable Long ttlSeconds) {}

    /** The broker's end. It works with the rkeys of the same device and generation. */
    @Schema(name = "Connection")
    record View(
            String id,
            String device,
            long generation,
            String gid,
            int lid,
            int qpNumber,
            int psn,
            int mtu,
            Instant expiresAt) {}

    private record Open(LinkChild child, Timers.Scheduled expiry) {}

    private static final long DEFAULT_TTL_SECONDS = 3600;
    private static final long MAX_24_BIT = (1 << 24) - 1;
    private static final List<Long> MTUS = List.of(256L, 512L, 1024L, 2048L, 4096L);
    private static final long ANSWER_TIMEOUT_MS = 30_000;

    private final NodeIdentity self;
    private final Ports ports;
    private final Timers timers;
    private final Clock clock;
    private final Map<String, Open> open = new HashMap<>();
    private long lastSequence;

    public Connections(NodeIdentity self, Ports ports, Timers timers, Clock clock) {
        this.self = self;
        this.ports = ports;
        this.timers = timers;
        this.clock = clock;
    }

    View open(Request request) {
        LinkChild child = childFor(request.device());
        QueuePair.Address remote = new QueuePair.Address(
                Gids.parse(Problem.required("gid", request.gid())),
                field("lid", Objects.requireNonNullElse(request.lid(), 0L), 0xffff),
                field("qpNumber", request.qpNumber(), MAX_24_BIT),
                field("psn", request.psn(), MAX_24_BIT));
        long mtu = Objects.requireNonNullElse(request.mtu(), 4096L);
        if (!MTUS.contains(mtu)) {
            throw Problem.invalid("mtu is in bytes, and must be one of %s, not %d.", MTUS, mtu);
        }
        long ttlSeconds = NewRegion.checkTtl(Objects.requireNonNullElse(request.ttlSeconds(), DEFAULT_TTL_SECONDS));
        Instant expiresAt = Instant.ofEpochMilli(clock.wallTime()).plusSeconds(ttlSeconds);
        String id = reserve(child, ttlSeconds);
        try {
            LinkProtocol.OpenedQueuePair opened = Futures.join(child.rpc.call(
                    LinkProtocol.OPEN_QUEUE_PAIR,
                    new LinkProtocol.OpenQueuePair(id, remote, (int) mtu),
                    ANSWER_TIMEOUT_MS));
            QueuePair.Address local = opened.local();
            return new View(
                    id,
                    child.device,
                    child.generation,
                    Gids.format(local.gid()),
                    local.lid(),
                    local.qpNumber(),
                    local.psn(),
                    opened.mtuBytes(),
                    expiresAt);
        } catch (Problem refused) {
            drop(id);
            throw refused;
        }
    }

    private static int field(String name, @Nullable Long given, long most) {
        long value = Problem.required(name, given);
        if (value < 0 || value > most) {
            throw Problem.invalid("%s must be from 0 to %d, not %d.", name, most, value);
        }
        return (int) value;
    }

    private LinkChild childFor(@Nullable String device) {
        List<Port> able = ports.oneSided();
        String names = able.stream().map(port -> port.device).collect(Collectors.joining(", "));
        if (device == null && able.size() > 1) {
            throw Problem.invalid("Say which \"device\" to connect to, as an rkey works on its own only: %s.", names);
        }
        return able.stream()
                .filter(port -> device == null || port.device.equals(device))
                .map(Port::ready)
                .filter(Objects::nonNull)
                .map(Port.Running::child)
                .findFirst()
                .orElseThrow(() -> Problem.of(
                        Code.REQUIREMENT_NOT_MET,
                        "Device %s is not ready on this node. These are: %s.",
                        Text.quote(String.valueOf(device)),
                        names));
    }

    private synchronized String reserve(LinkChild child, long ttlSeconds) {
        open.values().removeIf(connection -> {
            boolean dead = connection.child().reaped().isDone();
            if (dead) {
                connection.expiry().cancel();
            }
            return dead;
        });
        long onDevice = open.values().stream()
                .filter(connection -> connection.child().equals(child))
                .count();
        Limits.check("Connections on " + child.device, onDevice + 1, Limits.CONNECTIONS_PER_DEVICE);
        String id = self.id('c', ++lastSequence);
        open.put(id, new Open(child, timers.after(TimeUnit.SECONDS.toMillis(ttlSeconds), () -> drop(id))));
        return id;
    }

    /** Returns once the queue pair is gone. */
    void close(String id) {
        CompletableFuture<Void> destroyed = destroy(id);
        if (destroyed == null) {
            throw Problem.of(
                    Code.CONNECTION_NOT_FOUND, "There is no connection %s. It may have expired.", Text.quote(id));
        }
        Regions.awaitKeys(destroyed);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void drop(String id) {
        destroy(id);
    }

    private synchronized @Nullable CompletableFuture<Void> destroy(String id) {
        Open connection = open.remove(id);
        if (connection == null) {
            return null;
        }
        connection.expiry().cancel();
        return connection
                .child()
                .ensure(LinkProtocol.CLOSE_QUEUE_PAIR, new LinkProtocol.QueuePairRef(id), ANSWER_TIMEOUT_MS);
    }
}
