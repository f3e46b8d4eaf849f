package dev.boltmem.region;

import org.jspecify.annotations.Nullable;

/**
 * Who has a hold: a {@code worker}, a {@code transfer}, an {@code http} stream, an {@code rkey}, a {@code relay}, a
 * {@code checksum}, a {@code sync}, or the processes from before a {@code restart}.
 */
public record Holder(String kind, String id, @Nullable Long pid) {
    public static Holder worker(Owner owner) {
        return new Holder("worker", owner.worker(), owner.pid());
    }

    public static Holder transfer(String id) {
        return new Holder("transfer", id, null);
    }

    public static Holder http(String client) {
        return new Holder("http", client, null);
    }
}
