package dev.boltmem.rdma;

import dev.boltmem.peer.Cable;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.rdma.process.Gids;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Asks the operating system, and knocks at a peer's port through one interface. */
record SystemInterfaces(int peerPort) implements CableFinder.Interfaces {
    private static final int CONNECT_TIMEOUT_MS = 700;

    @Override
    public OptionalInt prefixLength(InetAddress local) {
        NetworkInterface owner = owner(local);
        return owner == null
                ? OptionalInt.empty()
                : owner.getInterfaceAddresses().stream()
                        .filter(address -> address.getAddress().equals(local))
                        .mapToInt(InterfaceAddress::getNetworkPrefixLength)
                        .findFirst();
    }

    @Override
    public boolean reaches(InetAddress local, InetAddress remote) {
        NetworkInterface owner = owner(local);
        if (owner == null) {
            return false;
        }
        try {
            knock(new Cable(owner.getName(), remote));
            return true;
        } catch (IOException failure) {
            // A refusal is an answer too: the peer may listen on another of its addresses.
            return failure instanceof NativeException call && call.is("ECONNREFUSED");
        }
    }

    /** The pair's own addresses, if the peer's port takes connections there. */
    @Nullable
    Cable cableOf(CableFinder.Pair pair) {
        NetworkInterface owner = owner(Gids.toAddress(pair.local().gid()));
        if (owner == null || !pair.local().thunderbolt()) {
            return null;
        }
        Cable cable = new Cable(owner.getName(), Gids.toAddress(pair.remote().gid()));
        return connects(cable) ? cable : null;
    }

    boolean connects(Cable cable) {
        try {
            knock(cable);
            return true;
        } catch (IOException failure) {
            return false;
        }
    }

    private void knock(Cable cable) throws IOException {
        InetSocketAddress end = new InetSocketAddress(cable.remote(), peerPort);
        NativeSocket.connectThrough(cable.interfaceName(), end, CONNECT_TIMEOUT_MS)
                .close();
    }

    private static @Nullable NetworkInterface owner(InetAddress local) {
        try {
            return NetworkInterface.getByInetAddress(local);
        } catch (SocketException unknown) {
            return null;
        }
    }
}
