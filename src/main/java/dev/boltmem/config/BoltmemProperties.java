package dev.boltmem.config;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** The {@code boltmem.*} keys as they were written. {@link Settings} checks them; docs/configuration.md lists them. */
public record BoltmemProperties(
        @Nullable String token,
        @Nullable String tokenFile,
        @Nullable String metricsToken,
        @Nullable String metricsTokenFile,
        @Nullable String clusterSecret,
        @Nullable String clusterSecretFile,
        @Nullable String previousClusterSecret,
        @Nullable String previousClusterSecretFile,
        @Nullable String node,
        @Nullable String socket,
        @Nullable String socketGroup,
        @Nullable String portFile,
        @Nullable String dataDir,
        @Nullable String modelsDir,
        @Nullable String capacity,
        @DefaultValue("1GB") String slabSize,
        @DefaultValue("60s") Duration idleSlabTimeout,
        @DefaultValue("true") boolean warmUp,
        @DefaultValue("0.0.0.0") String peerAddress,
        @DefaultValue("7471") int peerPort,
        @DefaultValue List<String> peers,
        @DefaultValue("auto") String peerEncryption,
        @DefaultValue Discovery discovery,
        @DefaultValue Cache cache,
        @DefaultValue Restart restart,
        @DefaultValue Tcp tcp,
        @DefaultValue Rdma rdma,
        @DefaultValue Gpu gpu) {

    public record Discovery(
            @DefaultValue("false") boolean enabled,
            @DefaultValue List<String> addresses) {}

    public record Cache(
            @Nullable String memory,
            @DefaultValue("0") String disk,
            @DefaultValue("200GB") String diskWritesPerDay) {}

    public record Restart(
            @DefaultValue("false") boolean keepRegions,
            @DefaultValue("10m") Duration grace) {}

    public record Tcp(
            @DefaultValue("4") int streams,
            @DefaultValue("true") boolean sendfile) {}

    public record Rdma(
            @DefaultValue("true") boolean enabled,
            @Nullable String library,
            @DefaultValue List<String> devices,
            @DefaultValue("auto") String queuePair,
            @DefaultValue("128KB") String messageSize,
            @Nullable String window,
            @DefaultValue("2GB") String extentSize,
            @Nullable Long maxMrs,
            @Nullable String maxWired,
            @DefaultValue("5s") Duration quietTime,
            @DefaultValue("destroy") String clearPosted,
            @DefaultValue("6") int maxAttempts,
            @DefaultValue("10s") Duration stallTimeout,
            @DefaultValue("15s") Duration keepAlive,
            @DefaultValue("120s") Duration startTimeout) {}

    public record Gpu(
            @DefaultValue("true") boolean iosurface,
            @DefaultValue("") String frameworkRoot) {}

    /** Keeps the secrets out of any log. */
    @Override
    public String toString() {
        return "boltmem properties";
    }
}
