package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.http.Target;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Asks the broker which models there are, and whether another fits. An entry is one of {@code GET /models}. */
record ModelCatalog(Client client) {
    private static final long POLL_MS = 50;
    private static final Duration ARRIVAL = Duration.ofHours(1);
    /** Between two regions of a push, its parts look as if they had been left behind. */
    private static final Duration PAUSE = Duration.ofSeconds(2);

    JsonObject list(@Nullable String ref, @Nullable String node) {
        return client.get(Target.of("/models").with("name", ref).with("node", node));
    }

    List<JsonObject> here(@Nullable String ref) {
        return list(ref, client.node).objects("models");
    }

    static String originalName(JsonObject entry) {
        return entry.optionalText("preparedFrom").orElse(entry.text("name"));
    }

    /** This node's model and then its prepared copies, once whoever is bringing that model has finished or failed. */
    List<JsonObject> settled(String name) {
        Deadline arrival = Deadline.after(ARRIVAL);
        Deadline pause = Deadline.after(PAUSE);
        while (true) {
            List<JsonObject> entries = here(name);
            boolean hasOriginal =
                    !entries.isEmpty() && entries.get(0).text("name").equals(name);
            String state = hasOriginal ? entries.get(0).text("state") : "whole";
            pause = state.equals("arriving") ? Deadline.after(PAUSE) : pause;
            if (state.equals("whole") || pause.passed()) {
                return entries;
            }
            if (arrival.passed()) {
                throw new DeadlineException("Model " + name + " is still arriving after an hour. See GET /holds.");
            }
            sleep();
        }
    }

    /** Waits for a hub id to have a name here. Anything else is a name already. */
    String nameOf(String ref, Deadline deadline) {
        while (ref.contains("/")) {
            List<JsonObject> entries = here(ref);
            if (!entries.isEmpty()) {
                return originalName(entries.get(0));
            }
            if (deadline.passed()) {
                throw ApiException.of(
                        "region_not_found",
                        404,
                        "Node " + client.node + " has no model that was loaded from " + ref + ".");
            }
            sleep();
        }
        return ref;
    }

    /** Returns the advice for a load that fails for lack of room all the same, if there is any. */
    @Nullable
    String checkRoom(String name, List<Long> sizes, List<JsonObject> without) {
        JsonObject need = JsonObject.EMPTY
                .with("name", name)
                .with("sizes", sizes)
                .with(
                        "without",
                        without.stream().map(entry -> entry.text("name")).toList());
        JsonObject room;
        try {
            room = client.call("POST", Target.of("/models/room"), need);
        } catch (ApiException.NotFound firstRelease) {
            return null;
        }
        if (!room.flag("fits")) {
            throw ApiException.of("no_room", 507, room.text("advice"));
        }
        return room.optionalText("advice").orElse(null);
    }

    private static void sleep() {
        try {
            Thread.sleep(POLL_MS);
        } catch (InterruptedException interrupt) {
            throw BoltmemException.interrupted(interrupt);
        }
    }
}
