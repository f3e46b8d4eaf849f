package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.http.Target;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;

/** Follows a transfer or a broadcast, which the broker reports, awaits and cancels alike. */
final class Operation {
    /** Beside a longer wait, an HTTP request costs little. */
    private static final Duration SOCKET_WAIT = Duration.ofSeconds(1);

    private final Client client;
    private final String kind;
    private volatile JsonObject info;

    /** The kind is {@code transfer} or {@code broadcast}. */
    Operation(Client client, String kind, JsonObject info) {
        this.client = client;
        this.kind = kind;
        this.info = info;
    }

    static Transfer.State stateOf(JsonObject described) {
        return Transfer.State.valueOf(described.text("state").toUpperCase(Locale.ROOT));
    }

    JsonObject info() {
        return info;
    }

    Optional<ApiException> error() {
        JsonObject now = info;
        return now.has("error")
                ? Optional.of(ApiException.of(now.object("error").with(kind, now)))
                : Optional.empty();
    }

    void refresh() {
        update(client.get(target()));
    }

    boolean endsWithin(Duration timeout) {
        Deadline deadline = Client.deadline(timeout);
        Deadline overSocket = Deadline.after(kind.equals("transfer") ? SOCKET_WAIT : Duration.ZERO);
        while (isRunning()) {
            JsonObject reply = overSocket.passed()
                    ? null
                    : client.overSocket(socket -> socket.await(info.text("id"), deadline.leftMs()));
            update(reply == null ? client.get(target().waiting(deadline.pollMs())) : reply);
            if (deadline.passed()) {
                break;
            }
        }
        return !isRunning();
    }

    void await(Duration timeout) {
        String id = info.text("id");
        if (!endsWithin(timeout)) {
            throw new DeadlineException("After " + timeout.toMillis() + " ms " + kind + " " + id
                    + " is still running, with " + info.number("bytesDone") + " of " + info.number("bytes")
                    + " bytes done. Wait again, or cancel it.");
        }
        if (stateOf(info) != Transfer.State.SUCCEEDED) {
            throw error().orElseGet(() ->
                    ApiException.of("transfer_cancelled", 409, "The " + kind + " " + id + " was cancelled."));
        }
    }

    void cancel() {
        update(client.call("DELETE", target(), null));
    }

    private boolean isRunning() {
        return stateOf(info) == Transfer.State.RUNNING;
    }

    private Target target() {
        return Target.of(kind + "s", info.text("id"));
    }

    /** Another thread's older reply must not bring an ended operation back to life. */
    private synchronized void update(JsonObject reply) {
        if (isRunning()) {
            info = reply;
        }
    }
}
