package dev.boltmem.peer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Framing;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Rpc;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns an authenticated control connection into a session. When two nodes dial each other at once, both must keep the
 * same connection, so the one whose name sorts first decides, after it has heard the other's objections.
 */
record Admission(NodeIdentity self, Peers peers, Encryption encryption, Timers timers, Timers heartbeats) {
    record Verdict(@Nullable String objection) {}

    private static final Op<Verdict, Message.Empty> VERDICT = Op.notice("verdict", Verdict.class);
    private static final String DUPLICATE = "the two nodes have a session already";

    /** Starts the session, or closes the socket. Throws unless the reason is harmless. */
    void settle(NativeSocket socket, Hello theirs, Peer.Location location) throws IOException {
        if (theirs.epoch().equals(self.epoch())) {
            socket.close();
            return;
        }
        if (theirs.node().equals(self.name())) {
            throw new IOException("it is also named " + self.name() + "; give each node its own boltmem.node");
        }
        String name = "Peer " + theirs.node() + (location.isDirect() ? "" : ", " + location.address() + ",");
        Rpc rpc = new Rpc(socket, Framing.CHECKED, name, Code.PEER_UNAVAILABLE, timers);
        Peer peer = new Peer(theirs, location, socket.isEncrypted(), rpc, timers.clock());
        String objection =
                self.name().compareTo(theirs.node()) < 0 ? decide(socket, theirs, peer) : defer(socket, theirs, peer);
        if (objection == null) {
            Threads.start("peer-" + peer.node(), () -> peer.run(heartbeats));
            return;
        }
        socket.close();
        if (!objection.equals(DUPLICATE)) {
            throw new IOException(objection);
        }
    }

    private @Nullable String decide(NativeSocket socket, Hello theirs, Peer peer) throws IOException {
        String objection = readVerdict(socket);
        if (objection == null) {
            objection = objection(socket, theirs);
        }
        if (objection == null && peers.addIfBest(peer, () -> peer.rpc().tell(VERDICT, new Verdict(null)))) {
            return null;
        }
        String refusal = Objects.requireNonNullElse(objection, DUPLICATE);
        sendVerdict(socket, refusal);
        return refusal;
    }

    private @Nullable String defer(NativeSocket socket, Hello theirs, Peer peer) throws IOException {
        String own = objection(socket, theirs);
        sendVerdict(socket, own);
        String objection = readVerdict(socket);
        if (own != null) {
            return own;
        }
        return objection != null || peers.replace(peer) ? objection : DUPLICATE;
    }

    private @Nullable String objection(NativeSocket socket, Hello theirs) {
        return encryption != Encryption.AUTO && !socket.isEncrypted()
                ? "node %s requires encryption (boltmem.peer-encryption), which %s lacks; upgrade that one"
                        .formatted(self.name(), theirs.node())
                : peers.objection(theirs);
    }

    private static void sendVerdict(NativeSocket socket, @Nullable String objection) throws IOException {
        byte[] frame = Message.encode(VERDICT.name(), 0, new Verdict(objection));
        socket.write(Framing.CHECKED.wrap(frame), Handshake.TIMEOUT_MS);
    }

    private static @Nullable String readVerdict(NativeSocket socket) throws IOException {
        try {
            return Message.decode(Framing.CHECKED.read(socket, Limits.JSON_BODY_BYTES, Handshake.TIMEOUT_MS))
                    .body(Verdict.class)
                    .objection();
        } catch (Problem garbled) {
            throw new IOException("its verdict cannot be read: " + garbled.detail(), garbled);
        }
    }
}
