package dev.boltmem.client;

import dev.boltmem.client.internal.http.Target;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One node's part in a sync. Its first failure ends that part, and the other nodes go on. */
final class SyncTarget {
    record Piece(int file, int number, long offset, int length) {
        JsonObject step(String action, String sum) {
            return JsonObject.EMPTY
                    .with("action", action)
                    .with("file", file)
                    .with("piece", number)
                    .with("sum", sum);
        }
    }

    final String node;
    private final Client client;
    private final Target sync;
    private final Set<Piece> staged = ConcurrentHashMap.newKeySet();
    /** The files that are worth comparing, and the files of which no piece has been found to differ. */
    private final Set<Integer> candidates = ConcurrentHashMap.newKeySet();

    private final Set<Integer> unchanged = ConcurrentHashMap.newKeySet();
    private final AtomicLong bytesSent = new AtomicLong();
    private volatile String path = "";
    private volatile boolean running;
    private volatile @Nullable ApiException error;

    SyncTarget(Client client, String id, String node) {
        this.client = client;
        this.node = node;
        sync = Target.of("syncs", id);
    }

    void begin(JsonObject request) {
        running = true;
        attempt(() -> client.call("POST", Target.of("/syncs").with("node", node), request))
                .ifPresent(begun -> {
                    path = begun.text("path");
                    running = !begun.flag("isSource");
                    begun.numbers("candidates").forEach(file -> candidates.add(file.intValue()));
                    unchanged.addAll(candidates);
                });
    }

    boolean mayHave(Piece piece) {
        return running && candidates.contains(piece.file());
    }

    void compare(Piece piece, String sum) {
        step(piece.step("compare", sum)).ifPresent(found -> {
            if (!found.flag("inFolder")) {
                unchanged.remove(piece.file());
            }
            if (found.flag("staged")) {
                staged.add(piece);
            }
        });
    }

    boolean needs(Piece piece) {
        return running && !unchanged.contains(piece.file()) && !staged.contains(piece);
    }

    void write(Piece piece, String sum, String region) {
        step(piece.step("write", sum).with("region", region)).ifPresent(written -> bytesSent.addAndGet(piece.length()));
    }

    void step(String action) {
        var unused = step(JsonObject.EMPTY.with("action", action));
    }

    private Optional<JsonObject> step(JsonObject step) {
        return attempt(() -> client.call("POST", sync.then("steps").with("node", node), step));
    }

    private Optional<JsonObject> attempt(Supplier<JsonObject> call) {
        try {
            return running ? Optional.of(call.get()) : Optional.empty();
        } catch (ApiException refused) {
            fail(refused);
            return Optional.empty();
        }
    }

    synchronized void fail(ApiException why) {
        error = running ? why : error;
        running = false;
    }

    /** Frees the pieces that are on their way. What has been written stays for the next sync. */
    void end() {
        try {
            if (!path.isEmpty()) {
                client.call("DELETE", sync.with("node", node), null);
            }
        } catch (BoltmemException unreachable) {
            // The node ends it by itself within two minutes.
        }
    }

    SyncResult result() {
        return new SyncResult(node, path, bytesSent.get(), Optional.ofNullable(error));
    }
}
