package dev.boltmem.config;

import static java.util.Objects.requireNonNull;

import dev.boltmem.cache.CacheSettings;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.common.Token;
import dev.boltmem.memory.Slab;
import dev.boltmem.peer.Encryption;
import dev.boltmem.peer.PeerAddress;
import dev.boltmem.peer.PeerSettings;
import dev.boltmem.platform.MemoryPressure;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.VerbsDevice;
import dev.boltmem.rdma.RdmaSettings;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.rdma.process.LinkSettings;
import dev.boltmem.restart.keeper.KeeperStatus;
import dev.boltmem.tcp.TcpService;
import dev.boltmem.worker.SocketFile;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The checked settings of a broker, apart from its REST server. {@code peering} is null without a cluster secret, and
 * {@code restartGrace} unless regions outlive the broker.
 */
public record Settings(
        String node,
        Path socket,
        @Nullable String socketGroup,
        @Nullable Token token,
        long capacityBytes,
        long slabBytes,
        Duration idleSlabTimeout,
        CacheSettings cache,
        @Nullable Duration restartGrace,
        @Nullable Path modelsFolder,
        @Nullable PeerSettings peering,
        int tcpStreams,
        boolean tcpSendfile,
        RdmaSettings rdma,
        boolean iosurface,
        String frameworkRoot) {

    private static final long MAX_MESSAGE_BYTES = 4 * Sizes.MIB;

    /** Throws a problem that names the key at fault. */
    public static Settings of(BoltmemProperties properties, int restPort) throws IOException {
        long capacity = isSet(properties.capacity())
                ? Sizes.parse("boltmem.capacity", requireNonNull(properties.capacity()))
                : MemoryPressure.totalBytes() / 4;
        if (isSet(properties.socketGroup()) && !isSet(properties.socket())) {
            throw Problem.invalid("boltmem.socket-group needs boltmem.socket, in a folder that the group can enter."
                    + " The default folder is private to this user.");
        }
        Path socket = isSet(properties.socket())
                ? Path.of(requireNonNull(properties.socket())).toAbsolutePath()
                : SocketFile.defaultPath(restPort);
        if (properties.restart().keepRegions()) {
            SocketFile.checkLength(KeeperStatus.pathBeside(socket));
        }
        return new Settings(
                nodeName(properties.node()),
                socket,
                isSet(properties.socketGroup()) ? properties.socketGroup() : null,
                Secrets.token(properties),
                between("boltmem.capacity", capacity, Slab.PAGE_BYTES, Long.MAX_VALUE),
                size("boltmem.slab-size", properties.slabSize(), Slab.PAGE_BYTES, 1L << 44),
                idleSlabTimeout(properties.idleSlabTimeout()),
                cache(properties, capacity),
                restartGrace(properties, restPort),
                isSet(properties.modelsDir()) ? folder(requireNonNull(properties.modelsDir())) : null,
                peering(properties),
                (int) between("boltmem.tcp.streams", properties.tcp().streams(), 1, TcpService.MAX_STREAMS),
                properties.tcp().sendfile() && !Os.isMac(),
                rdma(properties.rdma()),
                properties.gpu().iosurface(),
                properties.gpu().frameworkRoot());
    }

    private static Duration idleSlabTimeout(Duration given) {
        if (given.compareTo(Duration.ofSeconds(1)) < 0) {
            throw Problem.invalid("boltmem.idle-slab-timeout must be at least 1s. Give it a unit, as in 60s or 10m.");
        }
        return given;
    }

    private static @Nullable Duration restartGrace(BoltmemProperties properties, int restPort) {
        Duration grace = properties.restart().grace();
        if (grace.compareTo(Duration.ofSeconds(1)) < 0 || grace.toDays() > 365) {
            throw Problem.invalid("boltmem.restart.grace must be from 1s to 365d. Give it a unit, as in 60s or 10m.");
        }
        if (properties.restart().keepRegions() && restPort == 0 && !isSet(properties.socket())) {
            throw Problem.invalid(
                    "boltmem.restart.keep-regions needs a fixed server.port or boltmem.socket, so that the"
                            + " next broker finds the keeper.");
        }
        return properties.restart().keepRegions() ? grace : null;
    }

    private static CacheSettings cache(BoltmemProperties properties, long capacity) {
        BoltmemProperties.Cache given = properties.cache();
        long memory = isSet(given.memory())
                ? sizeOrZero("boltmem.cache.memory", requireNonNull(given.memory()))
                : capacity / 4;
        long disk = sizeOrZero("boltmem.cache.disk", given.disk());
        return new CacheSettings(
                Math.min(memory, capacity),
                memory == 0 ? 0 : disk,
                sizeOrZero("boltmem.cache.disk-writes-per-day", given.diskWritesPerDay()),
                dataFolder(properties.dataDir()).resolve("cache"));
    }

    /** No shell expands a leading ~ in a YAML file or after a flag's equals sign. */
    private static Path folder(String given) {
        String home = System.getProperty("user.home");
        return Path.of(given.equals("~") || given.startsWith("~/") ? home + given.substring(1) : given)
                .toAbsolutePath();
    }

    private static Path dataFolder(@Nullable String given) {
        String home = System.getProperty("user.home");
        if (given != null && isSet(given)) {
            return folder(given);
        }
        String xdg = System.getenv("XDG_DATA_HOME");
        return Os.isMac()
                ? Path.of(home, "Library", "Application Support", "boltmem")
                : isSet(xdg) ? Path.of(xdg, "boltmem") : Path.of(home, ".local", "share", "boltmem");
    }

    private static long sizeOrZero(String key, String text) {
        return text.matches("(?i)0+ ?([KMGT]i?)?B?") ? 0 : size(key, text, Slab.PAGE_BYTES, Long.MAX_VALUE);
    }

    private static boolean isSet(@Nullable String value) {
        return value != null && !value.isBlank();
    }

    public static String nodeName(@Nullable String given) {
        String name = given != null && isSet(given) ? given.strip() : MachineName.find();
        if (!name.matches("[A-Za-z0-9._:-]{1,200}")) {
            throw Problem.invalid(
                    "The node's name is %s. Set boltmem.node to 1 to 200 letters, digits and ._:-", Text.quote(name));
        }
        return name;
    }

    private static @Nullable PeerSettings peering(BoltmemProperties properties) {
        List<String> secrets = Secrets.clusterSecrets(properties);
        List<PeerAddress> peers = addresses("boltmem.peers", properties.peers());
        List<PeerAddress> hints =
                addresses("boltmem.discovery.addresses", properties.discovery().addresses());
        Encryption encryption = Stream.of(Encryption.values())
                .filter(each -> each.name().equalsIgnoreCase(properties.peerEncryption()))
                .findFirst()
                .orElseThrow(() -> Problem.invalid(
                        "boltmem.peer-encryption must be auto, required or all, not %s.",
                        Text.quote(properties.peerEncryption())));
        if (secrets.isEmpty() && properties.discovery().enabled()) {
            throw Problem.invalid("boltmem.discovery.enabled needs boltmem.cluster-secret. Run `boltmem init`.");
        }
        if (secrets.isEmpty() && !peers.isEmpty()) {
            throw Problem.invalid("boltmem.peers needs boltmem.cluster-secret, the same on every node. Make one with"
                    + " `openssl rand -hex 32`.");
        }
        if (secrets.isEmpty()) {
            return null;
        }
        int port = (int) between("boltmem.peer-port", properties.peerPort(), 0, 65_535);
        InetSocketAddress address = new InetSocketAddress(properties.peerAddress(), port);
        if (address.isUnresolved()) {
            throw Problem.invalid("boltmem.peer-address is %s, which does not resolve.", properties.peerAddress());
        }
        return new PeerSettings(
                address, secrets, peers, encryption, properties.discovery().enabled() ? hints : null);
    }

    private static List<PeerAddress> addresses(String key, List<String> given) {
        List<PeerAddress> addresses = given.stream()
                .filter(Settings::isSet)
                .map(text -> PeerAddress.parse(key, text))
                .distinct()
                .toList();
        Limits.check("Entries in " + key, addresses.size(), Limits.PEERS);
        return addresses;
    }

    private static RdmaSettings rdma(BoltmemProperties.Rdma given) {
        String queuePair = given.queuePair().toLowerCase(Locale.ROOT);
        if (!List.of("auto", "uc", "rc").contains(queuePair)) {
            throw Problem.invalid("boltmem.rdma.queue-pair must be auto, uc or rc, not %s.", Text.quote(queuePair));
        }
        long message = powerOfTwo(
                "boltmem.rdma.message-size", given.messageSize(), LinkProtocol.FRAME_BYTES, MAX_MESSAGE_BYTES);
        String clearPosted = given.clearPosted().toLowerCase(Locale.ROOT);
        if (!List.of("destroy", "drain").contains(clearPosted)) {
            throw Problem.invalid(
                    "boltmem.rdma.clear-posted must be destroy or drain, not %s.", Text.quote(clearPosted));
        }
        long leastWindow = Math.max(2 * message, Slab.PAGE_BYTES);
        LinkSettings link = new LinkSettings(
                isSet(given.library()) ? requireNonNull(given.library()) : VerbsDevice.platformLibrary(),
                (int) message,
                isSet(given.window())
                        ? powerOfTwo("boltmem.rdma.window", requireNonNull(given.window()), leastWindow, 16 * Sizes.MIB)
                        : null,
                powerOfTwo("boltmem.rdma.extent-size", given.extentSize(), Slab.PAGE_BYTES, 2 * Sizes.GIB),
                given.maxMrs() == null ? null : between("boltmem.rdma.max-mrs", given.maxMrs(), 1, Long.MAX_VALUE),
                isSet(given.maxWired())
                        ? sizeOrZero("boltmem.rdma.max-wired", requireNonNull(given.maxWired()))
                        : Os.wiredLimit() / 2,
                millis("boltmem.rdma.stall-timeout", given.stallTimeout()),
                millis("boltmem.rdma.keep-alive", given.keepAlive()),
                millis("boltmem.rdma.quiet-time", given.quietTime()),
                clearPosted.equals("drain"));
        return new RdmaSettings(
                given.enabled(),
                given.devices().stream().filter(Settings::isSet).toList(),
                !queuePair.equals("uc"),
                (int) between("boltmem.rdma.max-attempts", given.maxAttempts(), 1, 1000),
                millis("boltmem.rdma.start-timeout", given.startTimeout()),
                link);
    }

    private static long millis(String key, Duration given) {
        return between(key + ", in milliseconds,", given.toMillis(), 100, Limits.WAIT_MS);
    }

    private static long powerOfTwo(String key, String text, long least, long most) {
        long bytes = size(key, text, least, most);
        if (Long.bitCount(bytes) != 1) {
            throw Problem.invalid("%s must be a power of two, not %s.", key, text);
        }
        return bytes;
    }

    private static long size(String key, String text, long least, long most) {
        return between(key + ", in bytes,", Sizes.parse(key, text), least, most);
    }

    private static long between(String key, long value, long least, long most) {
        if (value < least || value > most) {
            throw Problem.invalid(
                    "%s must be %s, not %d.", key, value < least ? "at least " + least : "at most " + most, value);
        }
        return value;
    }
}
