package dev.boltmem.doctor;

import dev.boltmem.common.Text;
import dev.boltmem.doctor.Finding.Status;
import dev.boltmem.doctor.Finding.Topic;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/**
 * What the broker says of itself. {@code here} is true if one may be running on this machine, even one that would not
 * talk; the lists are empty unless it is here and did.
 */
record RunningBroker(Finding finding, boolean here, List<JsonNode> ports, List<JsonNode> peers) {
    private static final Topic TOPIC = new Topic("setup.broker", "broker");

    static RunningBroker look(BrokerClient client) {
        boolean here = isThisMachine(client.url().getHost());
        try {
            JsonNode node = client.get("/node");
            Finding running =
                    TOPIC.ok(text(node, "node") + ", version " + text(node, "version") + ", at " + client.url());
            if (!here) {
                return new RunningBroker(running, false, List.of(), List.of());
            }
            return new RunningBroker(
                    running,
                    true,
                    client.get("/devices").path("verbs").valueStream().toList(),
                    client.get("/peers").path("peers").valueStream().toList());
        } catch (BrokerClient.Absent absent) {
            return new RunningBroker(TOPIC.info(Text.causeOf(absent)), false, List.of(), List.of());
        } catch (IOException failure) {
            Finding unread = TOPIC.warning(Text.causeOf(failure), "check BOLTMEM_URL and BOLTMEM_TOKEN");
            return new RunningBroker(unread, here, List.of(), List.of());
        }
    }

    boolean hasNoRouteToAPeer() {
        return peers.toString().contains("No route to host");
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

    List<Finding> links() {
        List<Finding> findings = new ArrayList<>();
        for (JsonNode peer : peers) {
            String name = text(peer, peer.hasNonNull("node") ? "node" : "address");
            if (peer.path("links").isEmpty()) {
                findings.add(quote(new Topic("setup.peer." + name, "peer " + name), peer, okIfUp(peer)));
            }
            for (JsonNode link : peer.path("links")) {
                String way = text(link, link.hasNonNull("device") ? "device" : "transport");
                findings.add(
                        quote(new Topic("setup.peer." + name + "." + way, way + " to " + name), link, okIfUp(link)));
            }
        }
        return findings;
    }

    private static Status okIfUp(JsonNode peerOrLink) {
        return text(peerOrLink, "state").equals("up") ? Status.OK : Status.WARNING;
    }

    /** The broker's reason carries its own remedy. */
    private static Finding quote(Topic topic, JsonNode subject, Status status) {
        return topic.as(
                status,
                "the broker says " + text(subject, "state")
                        + (subject.hasNonNull("gid") ? ", with GID " + text(subject, "gid") : "")
                        + (subject.hasNonNull("reason") ? ": " + text(subject, "reason") : ""),
                null);
    }

    private static String text(JsonNode node, String field) {
        return node.path(field).stringValueOpt().orElse("unknown");
    }

    private static boolean isThisMachine(String host) {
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
