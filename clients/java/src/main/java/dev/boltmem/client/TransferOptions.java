package dev.boltmem.client;

import java.time.Duration;
import java.util.List;

/** The fields of a push, a pull or a copy. It is immutable: each method returns a copy. */
public final class TransferOptions {
    final JsonObject fields;
    final JsonObject destination;
    final Duration firstWait;

    private TransferOptions(JsonObject fields, JsonObject destination, Duration firstWait) {
        this.fields = fields;
        this.destination = destination;
        this.firstWait = firstWait;
    }

    /** The whole region, to one of the same name, which is made if it is missing. */
    public static TransferOptions defaults() {
        return new TransferOptions(JsonObject.EMPTY, JsonObject.EMPTY.with("create", true), Duration.ZERO);
    }

    /** The destination's id or name. */
    public TransferOptions to(String ref) {
        return withDestination("region", ref);
    }

    public TransferOptions create(boolean ifMissing) {
        return withDestination("create", ifMissing);
    }

    /** For a destination that this transfer makes. */
    public TransferOptions ttlSeconds(long seconds) {
        return withDestination("ttlSeconds", seconds);
    }

    /** Fails the destination if the source or its node goes before the destination is sealed. */
    public TransferOptions follow(boolean follow) {
        return withDestination("follow", follow);
    }

    public TransferOptions segments(List<Segment> segments) {
        return with(
                "segments",
                segments.stream()
                        .map(segment -> List.of(segment.sourceOffset(), segment.destinationOffset(), segment.length()))
                        .toList());
    }

    /** Raises the destination's signal once every byte is in place. */
    public TransferOptions signal(long value) {
        return with("signal", value);
    }

    /** Seals the destination once every byte is in place. */
    public TransferOptions seal(boolean seal) {
        return with("seal", seal);
    }

    /** One of {@code auto}, {@code rdma} and {@code tcp}. */
    public TransferOptions transport(String transport) {
        return with("transport", transport);
    }

    /** Limits the time without progress. */
    public TransferOptions timeoutMs(long timeoutMs) {
        return with("timeoutMs", timeoutMs);
    }

    /** How long the starting call itself waits. If the transfer ends in that time, awaiting it costs no request. */
    public TransferOptions firstWait(Duration wait) {
        return new TransferOptions(fields, destination, wait);
    }

    private TransferOptions with(String name, Object value) {
        return new TransferOptions(fields.with(name, value), destination, firstWait);
    }

    private TransferOptions withDestination(String name, Object value) {
        return new TransferOptions(fields, destination.with(name, value), firstWait);
    }
}
