package dev.boltmem.platform;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** How much memory the machine can spare for what is only nice to have, since engines need the same memory. */
public final class MemoryPressure {
    /** A twentieth of the machine's memory, or of the cgroup's, is left free. */
    private static final int LEFT_FREE = 20;

    private final MemoryHeadroom headroom;

    public MemoryPressure(MemoryHeadroom headroom) {
        this.headroom = headroom;
    }

    public static long totalBytes() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    }

    /** Below 0 if memory is short. macOS gives no figure, but says when it is. */
    public long spareBytes() {
        return Os.isMemoryUnderPressure() ? -1 : headroom.measure().bytes() - totalBytes() / LEFT_FREE;
    }
}
