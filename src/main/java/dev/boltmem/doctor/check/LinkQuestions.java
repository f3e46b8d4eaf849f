package dev.boltmem.doctor.check;

import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Region;
import dev.boltmem.client.Transfer;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** The open questions that take a cable. The broker's link processes answer them, since they have the ports. */
final class LinkQuestions {
    private static final long DEFAULT_MESSAGE_BYTES = 128 * Sizes.KIB;
    /** The first transfers of a broker are slow, until the JVM has compiled them. */
    private static final long RATE_NANOS = TimeUnit.SECONDS.toNanos(3);

    private static final int MAX_RATE_TRANSFERS = 40;

    private final Broker broker;
    private final List<JsonObject> links;
    private final long slabsBefore;
    private List<String> lateKeys = List.of();

    /** Gives empty slabs back, so that the next region is likely to need a new one. */
    LinkQuestions(Broker broker, String peer) {
        this.broker = broker;
        links = broker.peers().stream()
                .filter(view -> peer.equals(view.optionalText("node").orElse(null)))
                .flatMap(view -> view.objects("links").stream())
                .filter(link -> link.has("messageBytes"))
                .toList();
        broker.trim();
        slabsBefore = broker.node().number("slabs");
    }

    /** Call with the next region, before any transfer. */
    void noteCreated(Region region) {
        if (broker.node().number("slabs") > slabsBefore) {
            lateKeys = devicesWithKeys(region);
        }
    }

    /** Each function starts a transfer of that region over a transport. */
    List<Finding> ask(Region region, Function<String, Transfer> push, Function<String, Transfer> pull) {
        List<Finding> findings = new ArrayList<>();
        Finding received = rate("rdma", "from", pull);
        findings.add(rate("rdma", "to", push));
        findings.add(received);
        findings.add(rate("tcp", "to", push));
        findings.add(rate("tcp", "from", pull));
        links.forEach(link -> findings.add(messageSizes(link)));
        findings.add(
                received.status() == Finding.Status.INFO
                        ? lateRegistration(region)
                        : late().notMeasured("no bytes came over RDMA"));
        return findings;
    }

    private static Finding rate(String transport, String way, Function<String, Transfer> start) {
        Topic topic = new Topic("open.rate." + transport + "." + way, transport + " " + way + " the peer");
        double best = 0;
        int count = 0;
        try {
            for (long end = System.nanoTime() + RATE_NANOS;
                    count < MAX_RATE_TRANSFERS && end - System.nanoTime() > 0;
                    count++) {
                Transfer done = PeerCheck.finish(start.apply(transport));
                best = Math.max(best, done.bytesDone() / done.durationMs() / 1e6);
            }
        } catch (IOException | BoltmemException failure) {
            return topic.notMeasured(Text.causeOf(failure));
        }
        return topic.info(String.format(Locale.ROOT, "%.2f GB/s, the best of %d transfers", best, count));
    }

    /** A link is up only after every power of two up to its size has arrived each way. */
    private static Finding messageSizes(JsonObject link) {
        Topic topic = new Topic("open.messages." + link.text("device"), "message sizes on " + link.text("device"));
        String arrived = "all from 4 KiB to " + Sizes.format(link.number("messageBytes")) + " arrived each way";
        return link.number("messageBytes") >= DEFAULT_MESSAGE_BYTES
                ? topic.ok(arrived + "; to try larger ones, raise boltmem.rdma.message-size on both nodes")
                : topic.warning(
                        arrived + ", and larger ones were lost or not allowed",
                        "update macOS, unless boltmem.rdma.message-size sets this");
    }

    private static Topic late() {
        return new Topic("open.lateRegistration", "late registration");
    }

    private Finding lateRegistration(Region region) {
        List<String> tried = links.stream()
                .map(link -> link.text("device"))
                .filter(lateKeys::contains)
                .toList();
        if (tried.isEmpty()) {
            return late().notMeasured(region.unavailable()
                    .getOrDefault("verbs", "the region fitted in a slab that was there; try a larger --size"));
        }
        return devicesWithKeys(region.refresh()).containsAll(tried)
                ? late().ok(String.join(", ", tried)
                        + " moved bytes in a slab that was registered after the link came up")
                : late().warning(
                                "a post on a slab that was registered after the link came up was refused",
                                "none is needed: such slabs are copied through a staging buffer, which is slower");
    }

    private static List<String> devicesWithKeys(Region region) {
        JsonObject registrations = region.info().object("registrations");
        return registrations.has("verbs")
                ? registrations.objects("verbs").stream()
                        .map(keys -> keys.text("device"))
                        .toList()
                : List.of();
    }
}
