package dev.boltmem.rdma;

import dev.boltmem.concurrent.Futures;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import io.micrometer.core.instrument.Clock;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Routes one link process's messages to the channels that they are about. */
final class ChannelRouter {
    private final LinkChild child;
    private final Clock clock;
    private final Map<Long, ChannelHandle> open = new ConcurrentHashMap<>();
    private final long startNanos;
    private long lastId;
    private boolean thunderbolt;
    private @Nullable String endReason;

    ChannelRouter(LinkChild child, Clock clock) {
        this.child = child;
        this.clock = clock;
        startNanos = clock.monotonicTime();
        route(LinkProtocol.CHANNEL_UP, LinkProtocol.ChannelUp::channel, ChannelHandle::onUp);
        route(LinkProtocol.MOVING, LinkProtocol.BatchRef::channel, ChannelHandle::onMoving);
        route(LinkProtocol.FETCHED, LinkProtocol.Fetched::channel, ChannelHandle::onFetched);
        route(LinkProtocol.PIN, LinkProtocol.Pin::channel, ChannelHandle::onPin);
        route(LinkProtocol.UNPIN, LinkProtocol.Unpin::channel, ChannelHandle::onUnpin);
        route(LinkProtocol.CHANNEL_DOWN, LinkProtocol.ChannelDown::channel, (channel, down) -> {
            channel.onDown(down);
            if (down.quiet()) {
                open.remove(down.channel());
                channel.settleAll();
            }
        });
    }

    private <Q> void route(Op<Q, Message.Empty> op, Function<Q, Long> channelOf, BiConsumer<ChannelHandle, Q> handler) {
        child.rpc.on(op, message -> {
            ChannelHandle channel = open.get(channelOf.apply(message));
            if (channel != null) {
                handler.accept(channel, message);
            }
        });
    }

    /** Returns null if the process has ended, or if the port is a Thunderbolt one and its cable is taken. */
    synchronized @Nullable ChannelHandle add(boolean pointToPoint, Function<Long, ChannelHandle> make) {
        if (endReason != null || (pointToPoint && !open.isEmpty())) {
            return null;
        }
        thunderbolt = pointToPoint;
        ChannelHandle channel = make.apply(++lastId);
        open.put(lastId, channel);
        return channel;
    }

    boolean isEmpty() {
        return open.isEmpty();
    }

    /** The process keeps deadlines of its own. This is for when it is stuck in a verbs call. */
    void killIfStuck(long hangTimeoutMs) {
        if (child.isServing() && open.values().stream().anyMatch(channel -> channel.isStuck(hangTimeoutMs))) {
            child.kill("The link process of " + child.device + " stopped answering in the middle of a transfer.", true);
        }
    }

    /** How long the port has worked. A Thunderbolt port has proved nothing until its link is up. */
    synchronized long longestUpSeconds() {
        long lived = clock.monotonicTime() - startNanos;
        long up = open.values().stream().mapToLong(ChannelHandle::upNanos).max().orElse(0);
        return TimeUnit.NANOSECONDS.toSeconds(thunderbolt ? up : lived);
    }

    /** Takes every channel out of use, and lets none be added. */
    void markAllDown(String reason) {
        synchronized (this) {
            endReason = reason;
        }
        open.values().forEach(channel -> channel.markDown(reason));
    }

    /** Waits a while for the process to go, since until then a receive can land. */
    void settleAll() {
        List<ChannelHandle> all = List.copyOf(open.values());
        if (!child.awaitGone()) {
            all.forEach(channel -> channel.failBatchesAfter(child.reaped()));
        }
        Futures.onEnd(child.reaped(), () -> all.forEach(ChannelHandle::settleAll));
    }
}
