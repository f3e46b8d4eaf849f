package dev.boltmem.doctor.check;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.client.RegionSpec;
import dev.boltmem.client.Segment;
import dev.boltmem.client.Transfer;
import dev.boltmem.client.TransferOptions;
import dev.boltmem.common.RandomBytes;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;

/** Sends random bytes to a peer and back through the running broker, and compares what returns. */
public final class PeerCheck {
    private static final Topic PUSH = new Topic("peer.push", "to the peer");
    private static final Topic PULL = new Topic("peer.pull", "from the peer");
    private static final Topic BYTES = new Topic("peer.bytes", "the bytes");
    private static final List<Topic> TOPICS = List.of(PUSH, PULL, BYTES);

    private static final String LOOK_AT_PEERS = "see each link's state and reason in GET /peers";

    /** If doctor is killed, its regions go by themselves. */
    private static final long TTL_SECONDS = 600;

    /** A broker is silent while it makes a region's memory. */
    private static final long MIN_BYTES_PER_SECOND = 4 * Sizes.MIB;

    private final Settings settings;
    private final String peer;
    private final long size;
    private final String prefix = "doctor-" + UUID.randomUUID();
    private final List<Runnable> deletions = new ArrayList<>();
    private final List<Finding> findings = new ArrayList<>();

    private PeerCheck(String peer, Settings settings) {
        this.settings = settings;
        this.peer = peer;
        this.size = settings.peerBytes();
    }

    public static List<Finding> run(Settings settings) {
        String peer = settings.peer();
        if (peer == null) {
            return List.of(new Topic("peer", "transfers").notMeasured("name a peer with --peer NODE"));
        }
        return new PeerCheck(peer, settings).check();
    }

    private List<Finding> check() {
        Duration timeout = settings.timeout().plusSeconds(Math.min(size / MIN_BYTES_PER_SECOND, TTL_SECONDS));
        try (Broker broker = Broker.connect(settings.connection().timeout(timeout))) {
            try {
                roundTrip(broker);
            } catch (IOException | BoltmemException failure) {
                fail(failure);
            }
            cleanUp();
        } catch (BoltmemException unconnected) {
            fail(unconnected);
        }
        return findings;
    }

    private void fail(Exception failure) {
        String fix = RunningBroker.isAbsent(failure) ? "start the broker, or give its --url" : LOOK_AT_PEERS;
        Topic topic = findings.size() < TOPICS.size() ? TOPICS.get(findings.size()) : new Topic("peer", "transfers");
        findings.add(topic.blocking(RunningBroker.explain(failure, settings.brokerUrl()), fix));
        while (findings.size() < TOPICS.size()) {
            findings.add(TOPICS.get(findings.size()).notMeasured("an earlier step failed"));
        }
    }

    private void roundTrip(Broker broker) throws IOException {
        requireKnownPeer(broker);
        LinkQuestions questions = settings.reporting() ? new LinkQuestions(broker, peer) : null;
        Region sent = createHere(broker, "sent");
        if (questions != null) {
            questions.noteCreated(sent);
        }
        Region returned = createHere(broker, "returned");
        RandomBytes bytes = new RandomBytes(size);
        sent.writeFrom(0, size, bytes.open());

        String there = prefix + "-visitor";
        deletions.add(() -> broker.delete(there, peer));
        TransferOptions options = TransferOptions.defaults()
                .to(there)
                .timeoutMs(settings.timeout().toMillis());
        // A transfer of one byte makes the whole region, so that the timed one does not wait for a new slab.
        finish(broker.push(sent, peer, options.ttlSeconds(TTL_SECONDS).segments(List.of(new Segment(0, 0, 1)))));
        findings.add(judge(PUSH, finish(broker.push(sent, peer, options.create(false)))));
        findings.add(judge(
                PULL, finish(broker.pull(there, peer, options.create(false).to(returned.id())))));

        RandomBytes.Comparison comparison = bytes.compare();
        returned.readTo(0, size, comparison);
        findings.add(comparison
                .firstDifference()
                .map(offset -> BYTES.blocking(
                        "what came back differs from what was sent, first at byte " + offset,
                        "do not use this link; report it, with the output of: boltmem doctor --json"))
                .orElse(BYTES.ok("all " + size + " came back as they were sent")));
        if (questions != null) {
            TransferOptions again = options.create(false);
            findings.addAll(questions.ask(
                    sent,
                    transport -> broker.push(sent, peer, again.transport(transport)),
                    transport -> broker.pull(there, peer, again.to(sent.id()).transport(transport))));
        }
    }

    private void requireKnownPeer(Broker broker) throws IOException {
        List<String> known = broker.peers().stream()
                .flatMap(view -> view.optionalText("node").stream())
                .toList();
        if (!known.contains(peer)) {
            throw new IOException("the broker has no peer called " + Text.quote(peer) + "; it has "
                    + (known.isEmpty() ? "none" : String.join(", ", known)));
        }
    }

    /** Each region is noted before it is asked for, as a call that times out may still make it. */
    private Region createHere(Broker broker, String role) {
        String name = prefix + "-" + role;
        deletions.add(() -> broker.delete(name));
        return broker.create(RegionSpec.ofSize(size).name(name).ttlSeconds(TTL_SECONDS));
    }

    static Transfer finish(Transfer transfer) throws IOException {
        // The broker ends a stalled transfer itself. This deadline is for one that crawls.
        if (!transfer.endsWithin(Duration.ofSeconds(TTL_SECONDS / 3))) {
            transfer.cancel();
            throw new IOException("the transfer was cancelled after " + TTL_SECONDS / 3 + " s; try a lower --size");
        }
        if (transfer.state() != Transfer.State.SUCCEEDED) {
            throw new IOException("the transfer " + transfer.info().text("state") + ": "
                    + transfer.error().map(ApiException::detail).orElse("no reason was given"));
        }
        return transfer;
    }

    private Finding judge(Topic topic, Transfer transfer) {
        double durationMs = transfer.durationMs();
        String measured = String.format(
                        Locale.ROOT,
                        "%s over %s in %.1f ms",
                        Sizes.format(transfer.bytesDone()),
                        transfer.transport().orElse("an unnamed transport"),
                        durationMs)
                + (durationMs > 0 ? String.format(Locale.ROOT, ", %.3f GB/s", size / durationMs / 1e6) : "");
        return transfer.fallbackReason()
                .map(reason -> topic.warning(measured + "; it fell back: " + reason, LOOK_AT_PEERS))
                .orElse(topic.ok(measured));
    }

    private void cleanUp() {
        List<String> failures = new ArrayList<>();
        for (Runnable delete : deletions) {
            try {
                delete.run();
            } catch (BoltmemException failure) {
                if (!(failure instanceof ApiException refusal && refusal.status() == 404)) {
                    failures.add(RunningBroker.explain(failure, settings.brokerUrl()));
                }
            }
        }
        if (!failures.isEmpty()) {
            findings.add(new Topic("peer.cleanup", "clean-up")
                    .warning(
                            "not all of the regions " + prefix + "-* were deleted: " + String.join("; ", failures),
                            "none is needed: they expire in " + TTL_SECONDS + " s"));
        }
    }
}
