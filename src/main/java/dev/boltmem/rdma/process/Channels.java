package dev.boltmem.rdma.process;

import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The link process's channels: one on Thunderbolt, and one for each peer on a switched network. */
final class Channels {
    @FunctionalInterface
    interface Step {
        void run(Channel channel) throws IOException;
    }

    private final OwnPort port;
    private final BrokerSocket broker;
    private final LinkSettings settings;
    private final Clock clock;
    private final Deque<Staging> spareStaging = new ArrayDeque<>();
    /** Replaced, never changed, so that a channel can end while the list is being walked. */
    private List<Channel> open = List.of();

    private boolean progressed;
    private final Step pump = channel -> progressed |= channel.pump();

    Channels(OwnPort port, BrokerSocket broker, LinkSettings settings, Clock clock) {
        this.port = port;
        this.broker = broker;
        this.settings = settings;
        this.clock = clock;
    }

    List<Channel> open() {
        return open;
    }

    /** Comes before any slab, which could use up the MRs, and before any queue pair, after which it may be refused. */
    void reserveStaging() throws IOException {
        spareStaging.add(Staging.create(port, port.windowBytes()));
    }

    void connect(LinkProtocol.Connect request, Descriptor socket) throws IOException {
        Channel channel = new Channel(request.channel(), new NativeSocket(socket), port, broker, settings, clock);
        open = Stream.concat(open.stream(), Stream.of(channel)).toList();
        attempt(channel, fresh -> {
            if (spareStaging.isEmpty()) {
                reserveStaging();
            }
            fresh.greet(request, spareStaging.remove());
        });
    }

    /** Does nothing if the channel has ended: the broker is being told. */
    void with(long id, Step step) throws IOException {
        for (Channel channel : open) {
            if (channel.id == id) {
                attempt(channel, step);
            }
        }
    }

    void withEach(Step step) throws IOException {
        List<Channel> all = open;
        for (int i = 0; i < all.size(); i++) {
            attempt(all.get(i), step);
        }
    }

    /** Returns true if any had work. */
    boolean pumpAll() throws IOException {
        progressed = false;
        withEach(pump);
        return progressed;
    }

    boolean any(Predicate<Channel> condition) {
        for (int i = 0; i < open.size(); i++) {
            if (condition.test(open.get(i))) {
                return true;
            }
        }
        return false;
    }

    /** Throws only if the process must end with the channel. */
    void attempt(Channel channel, Step step) throws IOException {
        try {
            step.run(channel);
        } catch (IOException failure) {
            end(channel, failure);
        }
    }

    private void end(Channel channel, IOException failure) throws IOException {
        LinkProtocol.ChannelDown down = channel.end(failure, !port.isThunderbolt());
        if (port.isThunderbolt()) {
            broker.tell(LinkProtocol.CHANNEL_DOWN, down);
            throw new PortFinished(down.reason(), !(failure instanceof SideChannel.Lost) || !channel.isUp());
        }
        open = open.stream().filter(other -> !other.equals(channel)).toList();
        Staging staging = channel.destroy();
        if (staging != null) {
            spareStaging.add(staging);
        }
        broker.tell(LinkProtocol.CHANNEL_DOWN, down);
    }
}
