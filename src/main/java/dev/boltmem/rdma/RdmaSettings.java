package dev.boltmem.rdma;

import dev.boltmem.rdma.process.LinkSettings;
import java.util.List;

/**
 * The {@code boltmem.rdma} settings, checked.
 *
 * @param devices empty for all
 * @param reliable RC where the device has it; else UC, as on Thunderbolt
 * @param maxAttempts failures in a row, of a link process or of pairing on Thunderbolt, before a port is given up
 */
public record RdmaSettings(
        boolean enabled,
        List<String> devices,
        boolean reliable,
        int maxAttempts,
        long startTimeoutMs,
        LinkSettings link) {}
