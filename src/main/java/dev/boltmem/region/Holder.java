package dev.boltmem.region;

import dev.boltmem.process.ProcessName;
import org.jspecify.annotations.Nullable;

/**
 * Who has a hold: a {@code worker}, a {@code transfer}, an {@code http} stream, an {@code rkey}, a {@code relay}, a
 * {@code checksum}, a {@code sync}, or the processes from before a {@code restart}.
 *
 * @param process the name of a worker's process
 */
public record Holder(
        String kind,
        String id,
        @Nullable Long pid,
        @Nullable String process) {
    public Holder(String kind, String id, @Nullable Long pid) {
        this(kind, id, pid, null);
    }

    /** Reads the name now, since holds can outlive the process, and another may get its pid. */
    public static Holder worker(Owner owner) {
        return new Holder("worker", owner.worker(), owner.pid(), ProcessName.of(owner.pid()));
    }

    /** A forked child of this worker. */
    public Holder child() {
        return new Holder(kind, "child of " + id, pid, process);
    }

    public static Holder transfer(String id) {
        return new Holder("transfer", id, null);
    }

    public static Holder http(String client) {
        return new Holder("http", client, null);
    }
}
