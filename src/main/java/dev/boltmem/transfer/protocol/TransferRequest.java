package dev.boltmem.transfer.protocol;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.link.Transport;
import dev.boltmem.region.NewRegion;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The body of {@code POST /transfers}. */
@Schema(
        name = "StartTransfer",
        requiredProperties = {"source", "destination"})
public record TransferRequest(
        @Nullable Source source,
        @Nullable Destination destination,
        @Schema(implementation = long[][].class) @Nullable Segments segments,

        @Schema(allowableValues = {"auto", "rdma", "tcp"}) @Nullable
        String transport,

        @Schema(minimum = "0") @Nullable Long signal,
        @Nullable Boolean seal,

        @Schema(minimum = "1", maximum = "3600000") @Nullable
        Long timeoutMs) {

    @Schema(name = "TransferSource", requiredProperties = "region")
    record Source(@Nullable String node, @Nullable String region) {}

    @Schema(name = "TransferDestination")
    record Destination(
            @Nullable String node,
            @Nullable String region,
            @Nullable Boolean create,
            @Schema(minimum = "1") @Nullable Long ttlSeconds,
            @Nullable Boolean follow) {}

    private static final long DEFAULT_TIMEOUT_MS = 60_000;

    /** Checks all that can be checked without the regions. */
    public Order checked(String id, String thisNode) {
        Source from = Problem.required("source", source);
        Destination to = Problem.required("destination", destination);
        String sourceNode = Objects.requireNonNullElse(from.node(), thisNode);
        String destinationNode = Objects.requireNonNullElse(to.node(), thisNode);
        boolean create = Objects.requireNonNullElse(to.create(), false);
        if (!create) {
            Problem.required("destination.region", to.region());
        }
        checkLength("source.region", from.region());
        checkLength("destination.region", to.region());
        checkLength("source.node", sourceNode);
        checkLength("destination.node", destinationNode);
        if (to.ttlSeconds() != null) {
            NewRegion.checkTtl(to.ttlSeconds());
            if (!create) {
                throw Problem.invalid(
                        "destination.ttlSeconds is for a region that the transfer makes: add \"create\".");
            }
        }
        Transport only = onlyTransport(transport);
        if (only != null && sourceNode.equals(destinationNode)) {
            throw Problem.invalid(
                    "Both sides are on one node, so the copy cannot use %s. Leave transport out, or give a node.",
                    only.text());
        }
        return new Order(
                id,
                new Order.Source(sourceNode, Problem.required("source.region", from.region()), null),
                new Order.Destination(
                        destinationNode,
                        to.region(),
                        create,
                        to.ttlSeconds(),
                        Objects.requireNonNullElse(to.follow(), false),
                        null),
                segments == null ? null : segments.planned().triples(),
                only,
                signal == null ? null : Limits.checkBetween("signal", signal, 0, Long.MAX_VALUE),
                Objects.requireNonNullElse(seal, false),
                timeoutOf(timeoutMs));
    }

    /** A transfer keeps its names, found or not. */
    private static void checkLength(String field, @Nullable String name) {
        if (name != null && Text.characters(name) > Limits.NAME_LENGTH) {
            throw Problem.invalid(
                    "%s has %d characters, and no name has over %d.", field, Text.characters(name), Limits.NAME_LENGTH);
        }
    }

    public static long timeoutOf(@Nullable Long timeoutMs) {
        return Limits.checkBetween(
                "timeoutMs", Objects.requireNonNullElse(timeoutMs, DEFAULT_TIMEOUT_MS), 1, Limits.WAIT_MS);
    }

    /** Null for {@code auto}. */
    public static @Nullable Transport onlyTransport(@Nullable String transport) {
        return switch (Objects.requireNonNullElse(transport, "auto")) {
            case "auto" -> null;
            case "rdma" -> Transport.RDMA;
            case "tcp" -> Transport.TCP;
            default ->
                throw Problem.invalid(
                        "transport must be auto, rdma or tcp, not %s.", Text.quote(String.valueOf(transport)));
        };
    }
}
