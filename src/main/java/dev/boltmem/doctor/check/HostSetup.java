package dev.boltmem.doctor.check;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Sizes;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;

/** The system and its limits, as a broker started from the same shell would meet them. */
public final class HostSetup {
    /** A Python worker has three connections, and slabs, peers and HTTP callers need the rest. */
    private static final long ENOUGH_OPEN_FILES = 4L * Limits.WORKERS;

    private HostSetup() {}

    public static Finding system() {
        return new Topic("setup.os", "system")
                .info(String.join(
                        " ",
                        System.getProperty("os.name"),
                        System.getProperty("os.version"),
                        System.getProperty("os.arch")));
    }

    /** The limit binds on Linux, with an RDMA device, for anyone but root. */
    public static Finding memlock(long limitBytes, boolean binds) {
        Topic topic = new Topic("setup.memlock", "locked memory");
        if (limitBytes == Long.MAX_VALUE) {
            return topic.ok("no limit");
        }
        String limit = "at most " + Sizes.format(limitBytes);
        return binds
                ? topic.warning(
                        limit + ": slabs beyond that get no MR, and their transfers are staged",
                        "set memlock in /etc/security/limits.conf, or LimitMEMLOCK=infinity under systemd; then:"
                                + " ulimit -l unlimited")
                : topic.info(limit + ", which binds only RDMA on Linux, and not for root");
    }

    public static Finding wired(long limitBytes, long freeBytes) {
        Topic topic = new Topic("setup.wired", "wired memory");
        return limitBytes == Long.MAX_VALUE
                ? topic.notMeasured("vm.global_user_wire_limit could not be read")
                : topic.info(Sizes.format(limitBytes - freeBytes) + " of at most " + Sizes.format(limitBytes));
    }

    public static Finding openFiles(long limit) {
        Topic topic = new Topic("setup.files", "open files");
        String detail = limit == Long.MAX_VALUE ? "no limit" : "at most " + limit;
        return limit >= ENOUGH_OPEN_FILES
                ? topic.ok(detail)
                : topic.warning(detail + ", and each slab takes one and each worker up to three", "ulimit -n 10240");
    }
}
