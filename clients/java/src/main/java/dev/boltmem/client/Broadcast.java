package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.http.Target;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A push of a sealed region, and of its parts, to many nodes. Its getters are as of the last reply. Counts are over all
 * nodes, and done plus skipped reaches {@link #bytes}.
 */
public final class Broadcast {
    /** One receiver's share. It gets its bytes from the node {@code from}. */
    public record Delivery(
            String node,
            String from,
            Transfer.State state,
            long bytesDone,
            long bytesSkipped,
            Optional<ApiException> error) {}

    private static final String KIND = "broadcast";
    private static final Duration REPORT_INTERVAL = Duration.ofMillis(100);

    private final Operation operation;

    Broadcast(Client client, JsonObject info) {
        this.operation = new Operation(client, KIND, info);
    }

    static Broadcast start(Client client, JsonObject request) {
        try {
            return new Broadcast(client, client.call("POST", Target.of("/broadcasts"), request));
        } catch (ApiException failure) {
            // One that fails before the broker answers should look like one that fails later.
            if (failure.problem().has(KIND)) {
                return new Broadcast(client, failure.problem().object(KIND));
            }
            throw failure;
        }
    }

    /** The broker's JSON. */
    public JsonObject info() {
        return operation.info();
    }

    public String id() {
        return info().text("id");
    }

    public Transfer.State state() {
        return Operation.stateOf(info());
    }

    public long bytes() {
        return info().number("bytes");
    }

    public long bytesDone() {
        return info().number("bytesDone");
    }

    /** Those of regions that a node already had. */
    public long bytesSkipped() {
        return info().number("bytesSkipped");
    }

    public double durationMs() {
        return info().decimal("durationMs");
    }

    public List<Delivery> nodes() {
        return info().objects("nodes").stream()
                .map(node -> new Delivery(
                        node.text("node"),
                        node.text("from"),
                        Operation.stateOf(node),
                        node.number("bytesDone"),
                        node.number("bytesSkipped"),
                        node.has("error") ? Optional.of(ApiException.of(node.object("error"))) : Optional.empty()))
                .toList();
    }

    /** Why it did not reach every node. */
    public Optional<ApiException> error() {
        return operation.error();
    }

    public Broadcast refresh() {
        operation.refresh();
        return this;
    }

    /** Waits up to this long, and says whether the broadcast has ended, well or badly. */
    public boolean endsWithin(Duration timeout) {
        return operation.endsWithin(timeout);
    }

    /** Returns once every node has it all, or throws its error. Its own limit on time without progress bounds the wait. */
    public Broadcast await() {
        return await(ChronoUnit.FOREVER.getDuration());
    }

    /** If time runs out it throws {@link DeadlineException}, and the broadcast goes on. */
    public Broadcast await(Duration timeout) {
        operation.await(timeout);
        return this;
    }

    /** Like {@link #await()}. Skipped bytes count as done, and the last report comes at the end. */
    public Broadcast await(Progress progress) {
        boolean ended;
        do {
            ended = endsWithin(REPORT_INTERVAL);
            progress.report(bytesDone() + bytesSkipped(), bytes());
        } while (!ended);
        return await();
    }

    /** Like {@link #await()}. Cancelling the future ends the wait, but not the broadcast. */
    public CompletableFuture<Broadcast> awaitAsync() {
        return Background.supply(() -> await(), unused -> {});
    }

    public CompletableFuture<Broadcast> awaitAsync(Progress progress) {
        return Background.supply(() -> await(progress), unused -> {});
    }

    /** Regions that have arrived whole stay, so another push resumes this one. */
    public Broadcast cancel() {
        operation.cancel();
        return this;
    }

    @Override
    public String toString() {
        return "Broadcast " + id() + ", " + info().text("state") + ", " + bytesDone() + " of " + bytes()
                + " bytes done and " + bytesSkipped() + " skipped";
    }
}
