package dev.boltmem.doctor.check;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Status;
import dev.boltmem.doctor.report.Finding.Topic;
import dev.boltmem.restart.keeper.KeeperStatus;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What the broker says of itself. {@code here} is true if one may be running on this machine, even one that would not
 * talk; the lists are empty unless it is here and did.
 */
public record RunningBroker(Finding finding, boolean here, List<JsonObject> ports, List<JsonObject> peers) {
    private static final Topic TOPIC = new Topic("setup.broker", "broker");

    /** Throws {@link ApiException.InvalidRequest} if the URL, the token or the CA file cannot be used. */
    public static RunningBroker look(Settings settings) {
        String url = settings.brokerUrl();
        try (Broker broker = Broker.connect(settings.connection())) {
            JsonObject node = broker.node();
            String name = text(node, "node") + ", version " + text(node, "version") + ", at " + url;
            Finding running = node.optionalText("socketProblem")
                    .or(() -> node.has("restart") ? node.object("restart").optionalText("problem") : Optional.empty())
                    .map(problem -> TOPIC.as(Status.WARNING, name + ": " + problem, null))
                    .orElseGet(() -> TOPIC.ok(name));
            return isThisMachine(url)
                    ? new RunningBroker(running, true, list(broker.devices(), "verbs"), broker.peers())
                    : new RunningBroker(running, false, List.of(), List.of());
        } catch (ApiException.InvalidRequest mistake) {
            throw mistake;
        } catch (BoltmemException failure) {
            String cause = explain(failure, url);
            return isAbsent(failure)
                    ? new RunningBroker(absent(cause, url), false, List.of(), List.of())
                    : new RunningBroker(
                            TOPIC.warning(cause, "check BOLTMEM_URL and BOLTMEM_TOKEN"),
                            isThisMachine(url),
                            List.of(),
                            List.of());
        }
    }

    private static Finding absent(String cause, String url) {
        String keeper = isThisMachine(url) ? KeeperStatus.noteFor(url) : "";
        return keeper.isEmpty() ? TOPIC.info(cause) : TOPIC.as(Status.WARNING, cause + "." + keeper, null);
    }

    /** Whether nothing listens at the URL. After any other failure a broker may well be running. */
    static boolean isAbsent(Exception failure) {
        return failure.getCause() instanceof ConnectException;
    }

    static String explain(Exception failure, String url) {
        if (failure instanceof ApiException refusal) {
            return "the broker answered " + refusal.status() + ": " + refusal.detail();
        }
        return isAbsent(failure) ? "no broker answers at " + url : Text.causeOf(failure);
    }

    boolean hasNoRouteToAPeer() {
        return peers.toString().contains("No route to host");
    }

    boolean hasAPeerUp() {
        return peers.stream().anyMatch(peer -> text(peer, "state").equals("up"));
    }

    Optional<Finding> port(String device, Topic topic) {
        return ports.stream()
                .filter(port -> text(port, "device").equals(device))
                .findFirst()
                .map(port -> quote(
                        topic,
                        port,
                        switch (text(port, "state")) {
                            case "ready" -> Status.OK;
                            case "starting", "down" -> Status.INFO;
                            case "noAddress", "rebootNeeded" -> Status.BLOCKING;
                            default -> Status.WARNING;
                        }));
    }

    public List<Finding> links() {
        List<Finding> findings = new ArrayList<>();
        for (JsonObject peer : peers) {
            String name = text(peer, peer.has("node") ? "node" : "address");
            if (list(peer, "links").isEmpty()) {
                findings.add(quote(new Topic("setup.peer." + name, "peer " + name), peer, okIfUp(peer)));
            }
            for (JsonObject link : list(peer, "links")) {
                String way = text(link, link.has("device") ? "device" : "transport");
                findings.add(
                        quote(new Topic("setup.peer." + name + "." + way, way + " to " + name), link, okIfUp(link)));
            }
        }
        return findings;
    }

    private static Status okIfUp(JsonObject peerOrLink) {
        return text(peerOrLink, "state").equals("up") ? Status.OK : Status.WARNING;
    }

    /** The broker's reason carries its own remedy. */
    private static Finding quote(Topic topic, JsonObject subject, Status status) {
        return topic.as(
                status,
                "the broker says " + text(subject, "state")
                        + (subject.has("gid") ? ", with GID " + text(subject, "gid") : "")
                        + (subject.has("reason") ? ": " + text(subject, "reason") : ""),
                null);
    }

    private static String text(JsonObject node, String field) {
        return node.optionalText(field).orElse("unknown");
    }

    private static List<JsonObject> list(JsonObject node, String field) {
        return node.has(field) ? node.objects(field) : List.of();
    }

    private static boolean isThisMachine(String url) {
        // URI finds no host in a name with an underscore.
        String host = URI.create(url).getRawAuthority().replaceFirst(":[0-9]+$", "");
        try {
            InetAddress address = InetAddress.getByName(host);
            return address.isLoopbackAddress()
                    || address.isAnyLocalAddress()
                    || NetworkInterface.getByInetAddress(address) != null;
        } catch (IOException unknown) {
            return false;
        }
    }
}
