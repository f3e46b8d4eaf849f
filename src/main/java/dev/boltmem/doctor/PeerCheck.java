package dev.boltmem.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.RandomBytes;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.Finding.Topic;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import tools.jackson.databind.JsonNode;

/** Sends random bytes to a peer and back through the running broker, and compares what returns. */
final class PeerCheck {
    private static final Topic PUSH = new Topic("peer.push", "to the peer");
    private static final Topic PULL = new Topic("peer.pull", "from the peer");
    private static final Topic BYTES = new Topic("peer.bytes", "the bytes");
    private static final List<Topic> TOPICS = List.of(PUSH, PULL, BYTES);

    private static final String LOOK_AT_PEERS = "see each link's state and reason in GET /peers";

    /** If doctor is killed, its regions go by themselves. */
    private static final long TTL_SECONDS = 600;

    private final BrokerClient broker;
    private final String peer;
    private final long size;
    private final long timeoutMs;
    private final String prefix = "doctor-" + UUID.randomUUID();
    private final List<String> toDelete = new ArrayList<>();
    private final List<Finding> findings = new ArrayList<>();

    private PeerCheck(BrokerClient broker, String peer, Settings settings) {
        this.broker = broker;
        this.peer = peer;
        this.size = settings.peerBytes();
        this.timeoutMs = settings.timeout().toMillis();
    }

    static List<Finding> run(BrokerClient broker, Settings settings) {
        String peer = settings.peer();
        if (peer == null) {
            return List.of(new Topic("peer", "transfers").notMeasured("name a peer with --peer NODE"));
        }
        return new PeerCheck(broker, peer, settings).check();
    }

    private List<Finding> check() {
        try {
            roundTrip();
        } catch (IOException failure) {
            String fix = failure instanceof BrokerClient.Absent ? "start the broker, or give its --url" : LOOK_AT_PEERS;
            findings.add(TOPICS.get(findings.size()).blocking(Text.causeOf(failure), fix));
            while (findings.size() < TOPICS.size()) {
                findings.add(TOPICS.get(findings.size()).notMeasured("an earlier step failed"));
            }
        } finally {
            cleanUp();
        }
        return findings;
    }

    private void roundTrip() throws IOException {
        requireKnownPeer();
        String sent = createHere("sent");
        String returned = createHere("returned");
        RandomBytes bytes = new RandomBytes(size);
        broker.upload("/regions/" + sent + "/data", bytes::open, size);
        Map<String, Object> there = Map.of("node", peer, "region", createOnPeer(sent));

        findings.add(judge(PUSH, transfer(Map.of("source", Map.of("region", sent), "destination", there))));
        findings.add(judge(PULL, transfer(Map.of("source", there, "destination", Map.of("region", returned)))));

        RandomBytes.Comparison comparison = bytes.compare();
        broker.download("/regions/" + returned + "/data", size, comparison);
        findings.add(comparison
                .firstDifference()
                .map(offset -> BYTES.blocking(
                        "what came back differs from what was sent, first at byte " + offset,
                        "do not use this link; report it, with the output of: boltmem doctor --json"))
                .orElse(BYTES.ok("all " + size + " came back as they were sent")));
    }

    private void requireKnownPeer() throws IOException {
        List<String> known = broker.get("/peers")
                .path("peers")
                .valueStream()
                .map(view -> view.path("node").asString(""))
                .filter(name -> !name.isEmpty())
                .toList();
        if (!known.contains(peer)) {
            throw new IOException("the broker has no peer called " + Text.quote(peer) + "; it has "
                    + (known.isEmpty() ? "none" : String.join(", ", known)));
        }
    }

    /** Each region is noted before it is asked for, as a call that times out may still make it. */
    private String createHere(String role) throws IOException {
        String name = prefix + "-" + role;
        toDelete.add("/regions/" + name);
        broker.post("/regions", Map.of("name", name, "size", size, "ttlSeconds", TTL_SECONDS), size);
        return name;
    }

    /** A transfer of one byte makes the whole region, so that the timed one does not wait for a new slab. */
    private String createOnPeer(String source) throws IOException {
        String name = prefix + "-visitor";
        toDelete.add("/regions/" + name + "?node=" + URLEncoder.encode(peer, UTF_8));
        transfer(Map.of(
                "source", Map.of("region", source),
                "destination", Map.of("node", peer, "region", name, "create", true, "ttlSeconds", TTL_SECONDS),
                "segments", List.of(List.of(0, 0, 1))));
        return name;
    }

    private JsonNode transfer(Map<String, Object> sides) throws IOException {
        Map<String, Object> request = new HashMap<>(sides);
        request.put("timeoutMs", timeoutMs);
        JsonNode transfer = broker.post("/transfers", request, size);
        String path = "/transfers/" + transfer.path("id").asString("");
        // The broker ends a stalled transfer itself. This deadline is for one that crawls.
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(TTL_SECONDS / 3);
        while (transfer.path("state").asString("").equals("running")) {
            if (System.nanoTime() - deadlineNanos > 0) {
                broker.delete(path);
                throw new IOException("the transfer was cancelled after " + TTL_SECONDS / 3 + " s; try a lower --size");
            }
            transfer = broker.get(path + "?waitMs=" + timeoutMs / 2);
        }
        if (!transfer.path("state").asString("").equals("succeeded")) {
            throw new IOException("the transfer " + transfer.path("state").asString("failed") + ": "
                    + transfer.path("error").path("detail").asString("no reason was given"));
        }
        return transfer;
    }

    private Finding judge(Topic topic, JsonNode transfer) {
        double durationMs = transfer.path("durationMs").asDouble(0);
        String measured = String.format(
                        Locale.ROOT,
                        "%s over %s in %.1f ms",
                        Sizes.format(transfer.path("bytesDone").asLong(0)),
                        transfer.path("transport").asString("an unnamed transport"),
                        durationMs)
                + (durationMs > 0 ? String.format(Locale.ROOT, ", %.3f GB/s", size / durationMs / 1e6) : "");
        return transfer.path("fallbackReason")
                .stringValueOpt()
                .map(reason -> topic.warning(measured + "; it fell back: " + reason, LOOK_AT_PEERS))
                .orElse(topic.ok(measured));
    }

    private void cleanUp() {
        List<String> failures = new ArrayList<>();
        for (String path : toDelete) {
            try {
                broker.delete(path);
            } catch (IOException failure) {
                if (!(failure instanceof BrokerClient.Refused refused && refused.status() == 404)) {
                    failures.add("DELETE " + path + ": " + failure.getMessage());
                }
            }
        }
        if (!failures.isEmpty()) {
            findings.add(new Topic("peer.cleanup", "clean-up")
                    .warning(String.join("; ", failures), "none is needed: they expire in " + TTL_SECONDS + " s"));
        }
    }
}
