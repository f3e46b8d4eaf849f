package dev.boltmem.client;

import java.util.Optional;

/**
 * How a sync ended on one node. {@code path} is empty if it never began there. The error is {@link
 * ApiException.RequirementNotMet} for a node that takes no folders.
 */
public record SyncResult(String node, String path, long bytesSent, Optional<ApiException> error) {}
