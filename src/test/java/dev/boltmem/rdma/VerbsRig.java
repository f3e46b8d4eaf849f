package dev.boltmem.rdma;

import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Three brokers on real verbs devices, which all such tests share because a start takes a minute under emulation.
 * {@code hub} has the first device. The others have the second, if there is one; {@code uc} insists on UC.
 */
final class VerbsRig {
    private static VerbsRig shared;

    final String hubDevice;
    final String spokeDevice;
    final TestBroker hub;
    final TestBroker uc;
    final TestBroker rc;

    private VerbsRig() throws IOException {
        try (Stream<Path> found = Files.list(Path.of("/sys/class/infiniband"))) {
            List<String> devices =
                    found.map(path -> path.getFileName().toString()).sorted().toList();
            hubDevice = devices.get(0);
            spokeDevice = devices.get(Math.min(1, devices.size() - 1));
        }
        // One after another: under emulation, two at once take longer.
        uc = start("uc", spokeDevice, "boltmem.rdma.queue-pair=uc");
        rc = start("rc", spokeDevice, "boltmem.rdma.queue-pair=rc");
        hub = start("hub", hubDevice, TestBroker.peersSetting(uc, rc));
    }

    private static TestBroker start(String node, String device, String setting) {
        TestBroker broker = TestBroker.startProcess(
                node,
                setting,
                "boltmem.rdma.devices=" + device,
                "boltmem.slab-size=128MiB",
                "boltmem.rdma.stall-timeout=5s",
                // They would add to the packet counts.
                "boltmem.rdma.keep-alive=1h");
        System.out.println("Started broker " + node + " on " + device);
        Runtime.getRuntime().addShutdownHook(new Thread(broker::close));
        return broker;
    }

    static synchronized VerbsRig get() {
        try {
            shared = shared == null ? new VerbsRig() : shared;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        shared.awaitLinks();
        return shared;
    }

    TestBroker spoke(String queuePair) {
        return queuePair.equals("uc") ? uc : rc;
    }

    void awaitLinks() {
        hub.awaitLinkWith(uc, "rdma");
        hub.awaitLinkWith(rc, "rdma");
    }

    void emptyOut() {
        List.of(hub, uc, rc).forEach(TestBroker::emptyOut);
    }

    static String push(String region, TestBroker to, String transport) {
        return "{'source': {'region': '" + region + "'}, 'destination': {'node': '" + to.node() + "', 'region': '"
                + region + "-copy', 'create': true}, 'transport': '" + transport + "'}";
    }
}
