package dev.boltmem.peer;

/** Something that works with every peer. */
@FunctionalInterface
public interface PeerService {
    /** Called for each new session before its first message is read. It must not block. */
    void attach(Peer peer);
}
