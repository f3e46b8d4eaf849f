package dev.boltmem.transfer;

import dev.boltmem.common.Json;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.transfer.protocol.State;
import java.net.URI;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;

/** Answers the request that started a transfer or a broadcast. */
public final class Outcomes {

    /** A small transfer ends within this, and blocking for it costs less than Spring's async dispatch. */
    private static final long BLOCKING_WAIT_MS = 2;

    private Outcomes() {}

    /** 202 while it runs, 200 if it has succeeded, and else its error with the whole as the member {@code kind}. */
    public static ResponseEntity<Object> of(
            String kind, String id, String state, Problem.@Nullable Body error, Object view) {
        if (error != null) {
            return ResponseEntity.status(error.status())
                    .contentType(MediaType.APPLICATION_PROBLEM_JSON)
                    .body(Json.MAPPER.valueToTree(error).asObject().putPOJO(kind, view));
        }
        return ResponseEntity.status(state.equals(State.RUNNING.text()) ? HttpStatus.ACCEPTED : HttpStatus.OK)
                .location(URI.create("/" + kind + "s/" + id))
                .body(view);
    }

    public static void checkWait(long waitMs) {
        Limits.checkBetween("waitMs", waitMs, 0, Limits.WAIT_MS);
    }

    public static Object reply(CompletableFuture<?> answer) {
        Threads.awaitEnd(answer, BLOCKING_WAIT_MS);
        return Futures.reply(answer);
    }
}
