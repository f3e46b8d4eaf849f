package dev.boltmem.rdma.process;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.boltmem.common.Sizes;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.QueuePair;
import dev.boltmem.platform.VerbsDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The link process's one port: its state, its GID, its protection domain and its count of MRs. */
final class OwnPort {
    private record Gid(int index, String hex) {}

    private static final int THUNDERBOLT_MRS = 100;
    /** MLX's own RDMA needs 64 of them. */
    private static final long DEFAULT_THUNDERBOLT_MRS = 32;

    private static final int THUNDERBOLT_DEPTH = 4095;
    /** About a millisecond of the cable, which covers the way of a credit. */
    private static final long DEFAULT_THUNDERBOLT_WINDOW_BYTES = 8 * Sizes.MIB;
    /** Its staging fits in the 8 MiB that Linux lets a user lock. */
    private static final long DEFAULT_WINDOW_BYTES = 2 * Sizes.MIB;

    private static final long WIRED_MARGIN_BYTES = Sizes.GIB;
    private static final int GIDS_SCANNED = 32;
    private static final int ALL_ACCESS =
            VerbsDevice.ACCESS_LOCAL_WRITE | VerbsDevice.ACCESS_REMOTE_WRITE | VerbsDevice.ACCESS_REMOTE_READ;

    final String name;
    private final VerbsDevice device;
    private final VerbsDevice.Capacity capacity;
    private final long maxMrs;
    private final long maxWiredBytes;
    private final long windowBytes;
    private final Set<VerbsDevice.MemoryRegion> regions = new LinkedHashSet<>();
    private final boolean thunderbolt;
    private final SecureRandom random = new SecureRandom();
    private VerbsDevice.Port attributes;
    private @Nullable Gid gid;
    private boolean hasProtectionDomain;
    private volatile long registeredBytes;

    OwnPort(String name, LinkSettings settings) throws IOException {
        this.name = name;
        VerbsDevice.loadLibrary(settings.library());
        device = VerbsDevice.open(name);
        capacity = device.capacity();
        attributes = device.port();
        thunderbolt = attributes.thunderbolt();
        long reported = capacity.memoryRegions() > 0 ? capacity.memoryRegions() : Long.MAX_VALUE;
        maxMrs = thunderbolt
                ? Math.min(
                        requireNonNullElse(settings.maxMrs(), DEFAULT_THUNDERBOLT_MRS),
                        Math.min(reported, THUNDERBOLT_MRS))
                : Math.min(requireNonNullElse(settings.maxMrs(), reported), reported);
        maxWiredBytes = settings.maxWiredBytes();
        long defaultWindow = thunderbolt ? DEFAULT_THUNDERBOLT_WINDOW_BYTES : DEFAULT_WINDOW_BYTES;
        windowBytes = requireNonNullElse(settings.windowBytes(), Math.max(defaultWindow, 2L * settings.messageBytes()));
    }

    long windowBytes() {
        return windowBytes;
    }

    /** Any thread may ask. */
    long registeredBytes() {
        return registeredBytes;
    }

    /** Asks the device again. */
    boolean isStillActive() {
        try {
            return device.port().active();
        } catch (IOException gone) {
            return false;
        }
    }

    boolean isThunderbolt() {
        return thunderbolt;
    }

    boolean isActive() {
        return attributes.active();
    }

    boolean hasProtectionDomain() {
        return hasProtectionDomain;
    }

    /** Reads the port's state again, and allocates the protection domain when it is first active. */
    void refresh() throws IOException {
        attributes = device.port();
        gid = isActive() ? scanGids() : null;
        if (isActive() && !hasProtectionDomain) {
            try {
                device.allocateProtectionDomain();
            } catch (IOException failure) {
                throw new IOException(Advice.noProtectionDomain(name, failure), failure);
            }
            hasProtectionDomain = true;
        }
    }

    /** The IPv4-mapped GID is at no fixed index. Thunderbolt works with no other; InfiniBand has none. */
    private @Nullable Gid scanGids() {
        Gid first = null;
        for (int index = 0; index < Math.min(attributes.gidCount(), GIDS_SCANNED); index++) {
            byte[] bytes = device.gid(index);
            if (bytes != null && !isRoceVersion1(index)) {
                Gid found = new Gid(index, HexFormat.of().formatHex(bytes));
                if (Gids.isIpv4(found.hex())) {
                    return found;
                }
                first = first == null ? found : first;
            }
        }
        return thunderbolt ? null : first;
    }

    /** Some cards list each address twice, and only version 2 is routable. InfiniBand's entries are labelled alike. */
    private boolean isRoceVersion1(int index) {
        try {
            return attributes.lid() == 0
                    && Files.readString(Path.of("/sys/class/infiniband", name, "ports/1/gid_attrs/types/" + index))
                            .contains("v1");
        } catch (IOException notLinux) {
            return false;
        }
    }

    LinkProtocol.Status status(boolean stillRegistering) {
        LinkProtocol.PortState state = LinkProtocol.PortState.READY;
        String reason = null;
        if (!isActive()) {
            state = LinkProtocol.PortState.DOWN;
            reason = Advice.portDown(name, thunderbolt);
        } else if (stillRegistering) {
            state = LinkProtocol.PortState.STARTING;
            reason = name + " is registering memory.";
        } else if (gid == null) {
            state = LinkProtocol.PortState.NO_ADDRESS;
            reason = Advice.noAddress(name, thunderbolt);
        }
        return new LinkProtocol.Status(
                state,
                reason,
                thunderbolt,
                gid == null ? null : gid.hex(),
                gid == null ? -1 : gid.index(),
                attributes.lid(),
                mtuBytes(),
                regions.size(),
                maxMrs,
                registeredBytes,
                capacity.queuePairs());
    }

    int mtuBytes() {
        return 128 << attributes.mtu();
    }

    /** Registered memory is wired, and a Mac that has wired all that it may cannot run its models. */
    void checkWiredRoom(long length) throws IOException {
        if (length > maxWiredBytes - registeredBytes) {
            throw new IOException(
                    name + " has " + Sizes.format(registeredBytes) + " registered, and " + Sizes.format(length)
                            + " more would pass boltmem.rdma.max-wired, which is " + Sizes.format(maxWiredBytes) + ".");
        }
        if (length > Os.wirableBytes() - WIRED_MARGIN_BYTES) {
            throw new IOException("This machine has wired nearly all of the " + Sizes.format(Os.wiredLimit())
                    + " that vm.global_user_wire_limit allows.");
        }
    }

    VerbsDevice.MemoryRegion register(long address, long length, LinkProtocol.Access access) throws IOException {
        if (regions.size() >= maxMrs) {
            throw new IOException(name + " has all of its " + maxMrs + " MRs in use; a larger"
                    + " boltmem.slab-size needs fewer, and boltmem.rdma.max-mrs sets the limit.");
        }
        // Some Macs refuse anything less than full access, which is harmless there: they have no one-sided operations.
        int flags = thunderbolt
                ? ALL_ACCESS
                : switch (access) {
                    case LOCAL -> VerbsDevice.ACCESS_LOCAL_WRITE;
                    case REMOTE_READ -> VerbsDevice.ACCESS_REMOTE_READ;
                    case REMOTE_READ_WRITE -> ALL_ACCESS;
                };
        try {
            VerbsDevice.MemoryRegion region = device.register(address, length, flags);
            regions.add(region);
            registeredBytes = registeredBytes() + length;
            return region;
        } catch (NativeException failure) {
            throw new IOException(Advice.cannotRegister(thunderbolt, failure), failure);
        }
    }

    void deregister(VerbsDevice.MemoryRegion region) throws IOException {
        device.deregister(region);
        regions.remove(region);
        registeredBytes = registeredBytes() - region.length();
    }

    void deregisterAll() throws IOException {
        for (VerbsDevice.MemoryRegion region : List.copyOf(regions)) {
            deregister(region);
        }
    }

    /** Returns a queue pair in INIT. The GIDs are scanned again first, as addresses come and go. */
    QueuePair createQueuePair(boolean reliable, long wantedDepth, boolean oneSided) throws IOException {
        refresh();
        if (gid == null) {
            throw new IOException(
                    isActive() ? Advice.noAddress(name, thunderbolt) : Advice.portDown(name, thunderbolt));
        }
        long maxDepth = thunderbolt || capacity.queueDepth() <= 0 ? THUNDERBOLT_DEPTH : capacity.queueDepth();
        // Both directions complete on one queue.
        maxDepth = capacity.completions() > 1 ? Math.min(maxDepth, capacity.completions() / 2) : maxDepth;
        QueuePair queuePair = device.createQueuePair(reliable, (int) Math.min(wantedDepth, maxDepth));
        try {
            queuePair.moveToInit(thunderbolt || oneSided ? ALL_ACCESS : 0);
        } catch (NativeException failure) {
            if (!thunderbolt) {
                queuePair.destroy();
            }
            throw failure;
        }
        return queuePair;
    }

    QueuePair.Address addressOf(QueuePair queuePair) {
        return new QueuePair.Address(
                requireNonNull(gid).hex(), attributes.lid(), queuePair.number(), random.nextInt(1 << 24));
    }

    void connect(QueuePair queuePair, QueuePair.Address local, QueuePair.Address remote, int mtuBytes)
            throws IOException {
        if (gid == null || !gid.hex().equals(local.gid())) {
            throw new IOException("the address of " + name + " changed");
        }
        int mtu = Integer.numberOfTrailingZeros(mtuBytes) - 7;
        queuePair.moveToReadyToReceive(remote, mtu, gid.index(), thunderbolt ? 1 : 64);
        queuePair.moveToReadyToSend(local.psn());
    }
}
