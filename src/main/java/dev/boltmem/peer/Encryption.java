package dev.boltmem.peer;

/** The values of {@code boltmem.peer-encryption}. */
public enum Encryption {
    /** Whenever the peer can, except for data on loopback or a direct cable. */
    AUTO,
    /** The same, and a peer that cannot is refused. */
    REQUIRED,
    /** As {@link #REQUIRED}, with no exception for data. */
    ALL
}
