package dev.boltmem.peer;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.boltmem.common.RateLimitedLog;
import dev.boltmem.concurrent.Threads;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.MembershipKey;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells each IPv4 network of this node by multicast, and hears the others that have the secret. */
final class Announcements implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Announcements.class);
    private static final InetSocketAddress GROUP = new InetSocketAddress("239.255.74.71", 7471);
    private static final byte[] MAGIC = "BOLTMEM1".getBytes(US_ASCII);
    private static final int PROOF_BYTES = 32;
    private static final int HEAD_BYTES = MAGIC.length + PROOF_BYTES;
    private static final int MAX_BYTES = 128;

    /** An interface that is made anew has another index. */
    private record Network(int index, InetAddress address) {}

    private final PeerSettings settings;
    private final byte[] body;
    private final DatagramChannel channel;
    private final Map<Network, MembershipKey> joined = new HashMap<>();
    private final RateLimitedLog failures = new RateLimitedLog(LOG::warn, Clock.SYSTEM);

    /** {@code onHeard} gets a broker's epoch and the address of its peer port. */
    Announcements(PeerSettings settings, String epoch, int peerPort, BiConsumer<String, InetSocketAddress> onHeard)
            throws IOException {
        this.settings = settings;
        body = ByteBuffer.allocate(Short.BYTES + epoch.length())
                .putShort((short) peerPort)
                .put(epoch.getBytes(US_ASCII))
                .array();
        channel = DatagramChannel.open(StandardProtocolFamily.INET);
        try {
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(new InetSocketAddress(GROUP.getPort()));
        } catch (IOException failure) {
            channel.close();
            throw new IOException(
                    "Discovery cannot open UDP port " + GROUP.getPort() + ": " + failure.getMessage()
                            + ". Stop what has it, or set boltmem.discovery.enabled=false",
                    failure);
        }
        Threads.start("discovery-listen", () -> listen(onHeard));
    }

    /** Looks at the interfaces anew each time. For one thread. */
    void send() throws IOException {
        Map<Network, NetworkInterface> networks = new HashMap<>();
        InetAddress listening = settings.address().getAddress();
        for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
            boolean usable = each.isUp() && (each.supportsMulticast() || each.isLoopback()) && !each.isPointToPoint();
            each.inetAddresses()
                    .filter(address -> usable && address instanceof Inet4Address)
                    .filter(address ->
                            listening.isAnyLocalAddress() ? !address.isLoopbackAddress() : address.equals(listening))
                    .forEach(address -> networks.put(new Network(each.getIndex(), address), each));
        }
        for (Network gone : List.copyOf(joined.keySet())) {
            if (!networks.containsKey(gone)) {
                Objects.requireNonNull(joined.remove(gone)).drop();
            }
        }
        networks.forEach(this::sendOn);
    }

    private void sendOn(Network network, NetworkInterface through) {
        // From a socket with the address, since the proof covers it.
        try (DatagramChannel sender = DatagramChannel.open(StandardProtocolFamily.INET)) {
            joined.put(network, channel.join(GROUP.getAddress(), through));
            sender.bind(new InetSocketAddress(network.address(), 0))
                    .setOption(StandardSocketOptions.IP_MULTICAST_IF, through)
                    .setOption(StandardSocketOptions.IP_MULTICAST_TTL, 1)
                    .configureBlocking(false);
            for (String secret : settings.secrets()) {
                ByteBuffer packet =
                        ByteBuffer.allocate(HEAD_BYTES + body.length).put(MAGIC);
                sender.send(
                        packet.put(proof(secret, network.address(), body))
                                .put(body)
                                .flip(),
                        GROUP);
            }
        } catch (IOException failure) {
            failures.warn("Discovery cannot use " + through.getName() + ": " + failure.getMessage());
        }
    }

    /** With the sender's address, so that a copy from elsewhere makes nobody dial a stranger. */
    private static byte[] proof(String secret, InetAddress sender, byte[] body) {
        return Handshake.proof(secret, "announcement", sender.getAddress(), body);
    }

    private void listen(BiConsumer<String, InetSocketAddress> onHeard) {
        ByteBuffer packet = ByteBuffer.allocate(MAX_BYTES);
        while (channel.isOpen()) {
            try {
                InetAddress sender = ((InetSocketAddress) channel.receive(packet.clear())).getAddress();
                if (packet.position() > HEAD_BYTES + Short.BYTES
                        && isOurs(Arrays.copyOf(packet.array(), packet.position()), sender)) {
                    int epochAt = HEAD_BYTES + Short.BYTES;
                    onHeard.accept(
                            new String(packet.array(), epochAt, packet.position() - epochAt, US_ASCII),
                            new InetSocketAddress(sender, Short.toUnsignedInt(packet.getShort(HEAD_BYTES))));
                }
            } catch (IOException closedOrPassing) {
                Threads.sleep(100);
            }
        }
    }

    private boolean isOurs(byte[] packet, InetAddress sender) {
        byte[] given = Arrays.copyOfRange(packet, MAGIC.length, HEAD_BYTES);
        byte[] theirs = Arrays.copyOfRange(packet, HEAD_BYTES, packet.length);
        return settings.secrets().stream()
                .anyMatch(secret -> MessageDigest.isEqual(given, proof(secret, sender, theirs)));
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
