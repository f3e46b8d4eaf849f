package dev.boltmem.client;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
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

    private final Client client;
    private volatile JsonObject info;

    Transfer(Client client, JsonObject info) {
        this.client = client;
        this.info = info;
    }

    /** The broker's JSON. */
    public JsonObject info() {
        return info;
    }

    public String id() {
        return info.text("id");
    }

    public State state() {
        return State.valueOf(info.text("state").toUpperCase(Locale.ROOT));
    }

    /** One of {@code rdma}, {@code tcp} and {@code local}, once it is chosen. */
    public Optional<String> transport() {
        return info.optionalText("transport");
    }

    public Optional<String> fallbackReason() {
        return info.optionalText("fallbackReason");
    }

    public Optional<String> destinationId() {
        return info.optionalText("destinationId");
    }

    public long bytes() {
        return info.number("bytes");
    }

    public long bytesDone() {
        return info.number("bytesDone");
    }

    public double durationMs() {
        return info.decimal("durationMs");
    }

    /** Why it failed or was cancelled. */
    public Optional<ApiException> error() {
        JsonObject now = info;
        return now.has("error")
                ? Optional.of(ApiException.of(now.object("error").with("transfer", now)))
                : Optional.empty();
    }

    public Transfer refresh() {
        return update(client.get(target()));
    }

    /** Waits up to this long, and says whether the transfer has ended, well or badly. */
    public boolean endsWithin(Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        while (state() == State.RUNNING) {
            update(client.get(target().waiting(deadline.pollMs())));
            if (deadline.passed()) {
                break;
            }
        }
        return state() != State.RUNNING;
    }

    /** Returns once it has succeeded, or throws its error. Its own limit on time without progress bounds the wait. */
    public Transfer await() {
        return await(ChronoUnit.FOREVER.getDuration());
    }

    /** If time runs out it throws {@link DeadlineException}, and the transfer goes on. */
    public Transfer await(Duration timeout) {
        if (!endsWithin(timeout)) {
            throw new DeadlineException(
                    "After " + timeout.toMillis() + " ms transfer " + id() + " is still running, with " + bytesDone()
                            + " of " + bytes() + " bytes done. Wait again, or cancel it.");
        }
        if (state() != State.SUCCEEDED) {
            throw error().orElseGet(
                            () -> ApiException.of("transfer_cancelled", 409, "Transfer " + id() + " was cancelled."));
        }
        return this;
    }

    /** Like {@link #await()}. Cancelling the future ends the wait, but not the transfer. */
    public CompletableFuture<Transfer> awaitAsync() {
        return Background.supply(this::await, unused -> {});
    }

    /** Returns once no more of its bytes can land. A transfer that has ended stays as it is. */
    public Transfer cancel() {
        return update(client.call("DELETE", target(), null));
    }

    private Target target() {
        return Target.of("transfers", id());
    }

    /** Another thread's older reply must not bring an ended transfer back to life. */
    private synchronized Transfer update(JsonObject reply) {
        if (state() == State.RUNNING) {
            info = reply;
        }
        return this;
    }

    @Override
    public String toString() {
        return "Transfer " + id() + ", " + info.text("state") + ", " + bytesDone() + " of " + bytes() + " bytes";
    }
}
