package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.http.Target;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A copy between regions. Its getters are as of the last reply; {@link #refresh} and the waits bring them up to date. */
public final class Transfer {
    public enum State {
        RUNNING,
        SUCCEEDED,
        FAILED,
        CANCELLED
    }

    private final Operation operation;

    Transfer(Client client, JsonObject info) {
        this.operation = new Operation(client, "transfer", info);
    }

    /** Throws its error if it has failed by the end of the first wait, over the socket as over HTTP. */
    static Transfer start(Client client, JsonObject request, Duration firstWait) {
        int waitMs = Client.deadline(firstWait).pollMs();
        JsonObject started = client.overSocket(socket -> socket.start(request));
        if (started == null) {
            return new Transfer(
                    client, client.call("POST", Target.of("/transfers").waiting(waitMs), request));
        }
        Transfer transfer = new Transfer(client, started);
        if (waitMs > 0) {
            transfer.endsWithin(Duration.ofMillis(waitMs));
        }
        Optional<ApiException> error = transfer.error();
        if (error.isPresent()) {
            throw error.get();
        }
        return transfer;
    }

    /** The broker's JSON. */
    public JsonObject info() {
        return operation.info();
    }

    public String id() {
        return info().text("id");
    }

    public State state() {
        return Operation.stateOf(info());
    }

    /** One of {@code rdma}, {@code tcp} and {@code local}, once it is chosen. */
    public Optional<String> transport() {
        return info().optionalText("transport");
    }

    /** The nodes that its bytes pass, from the source's to the destination's. More than two mean that it is relayed. */
    public List<String> route() {
        return info().strings("route");
    }

    public Optional<String> fallbackReason() {
        return info().optionalText("fallbackReason");
    }

    public Optional<String> destinationId() {
        return info().optionalText("destinationId");
    }

    public long bytes() {
        return info().number("bytes");
    }

    public long bytesDone() {
        return info().number("bytesDone");
    }

    public double durationMs() {
        return info().decimal("durationMs");
    }

    /** Why it failed or was cancelled. */
    public Optional<ApiException> error() {
        return operation.error();
    }

    public Transfer refresh() {
        operation.refresh();
        return this;
    }

    /** Waits up to this long, and says whether the transfer has ended, well or badly. */
    public boolean endsWithin(Duration timeout) {
        return operation.endsWithin(timeout);
    }

    /** Returns once it has succeeded, or throws its error. Its own limit on time without progress bounds the wait. */
    public Transfer await() {
        return await(ChronoUnit.FOREVER.getDuration());
    }

    /** If time runs out it throws {@link DeadlineException}, and the transfer goes on. */
    public Transfer await(Duration timeout) {
        operation.await(timeout);
        return this;
    }

    /** Like {@link #await()}. Cancelling the future ends the wait, but not the transfer. */
    public CompletableFuture<Transfer> awaitAsync() {
        return Background.supply(this::await, unused -> {});
    }

    /** Returns once no more of its bytes can land. A transfer that has ended stays as it is. */
    public Transfer cancel() {
        operation.cancel();
        return this;
    }

    @Override
    public String toString() {
        return "Transfer " + id() + ", " + info().text("state") + ", " + bytesDone() + " of " + bytes() + " bytes";
    }
}
