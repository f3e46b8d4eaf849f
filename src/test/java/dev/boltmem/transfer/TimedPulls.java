package dev.boltmem.transfer;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.boltmem.app.Broker;
import dev.boltmem.bench.Rounds;
import dev.boltmem.common.Json;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.config.BoltmemProperties;
import dev.boltmem.config.Settings;
import dev.boltmem.link.Transport;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.CreateRequest;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.transfer.protocol.TransferRequest;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

/** For benchmarks: RDMA pulls between two brokers that have no REST server, which is slow to start under emulation. */
public final class TimedPulls {
    private static final long PATIENCE_MS = 120_000;
    private static final String PULL = """
            {"source": {"node": "sender", "region": "bytes"}, "destination": {"region": "bytes"}, "transport": "rdma"}""";

    private TimedPulls() {}

    /** Takes the size, the sender's settings and the receiver's, each as a JSON object. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        Rounds rounds = new Rounds();
        ((Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME)).setLevel(Level.INFO);
        int size = Integer.parseInt(arguments[0]);
        try (Broker sender = start("sender", arguments[1], "");
                Broker receiver = start("receiver", arguments[2], "127.0.0.1:" + sender.peerPort);
                Hold source = create(sender, size);
                Hold destination = create(receiver, size)) {
            ByteBuffer sent = RawMemory.view(source.address(0, size), size);
            SplittableRandom random = new SplittableRandom(1);
            for (int at = 0; at < size; at += Long.BYTES) {
                sent.putLong(at, random.nextLong());
            }
            awaitRdma(receiver);
            rounds.serve(() -> {
                RawMemory.zero(destination.address(0, size), size);
                long nanos = timePull(receiver.transfers);
                if (!sent.equals(RawMemory.view(destination.address(0, size), size))) {
                    throw new IllegalStateException("Wrong bytes arrived.");
                }
                return nanos;
            });
        }
    }

    private static Broker start(String node, String settingsJson, String peers) throws IOException {
        Map<?, ?> given = Json.MAPPER.readValue(settingsJson, Map.class);
        Map<Object, Object> keys = new HashMap<>(given);
        keys.putAll(Map.of("boltmem.node", node, "boltmem.peers", peers));
        BoltmemProperties properties =
                new Binder(new MapConfigurationPropertySource(keys)).bindOrCreate("boltmem", BoltmemProperties.class);
        return new Broker(Settings.of(properties, 0), new SimpleMeterRegistry());
    }

    private static Hold create(Broker broker, int size) {
        CreateRequest request = Json.MAPPER.convertValue(Map.of("name", "bytes", "size", size), CreateRequest.class);
        return broker.regions.create(request.checked(false, null), Holder.transfer("benchmark"));
    }

    private static void awaitRdma(Broker broker) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(PATIENCE_MS);
        while (broker.peers.list().stream()
                .flatMap(peer -> peer.links().stream())
                .noneMatch(link ->
                        link.transport() == Transport.RDMA && link.state().equals("up"))) {
            if (System.nanoTime() - deadline > 0) {
                throw new IllegalStateException("RDMA did not come up: " + broker.peers.list());
            }
            Thread.sleep(200);
        }
    }

    private static long timePull(Transfers transfers) {
        TransferRequest request = Json.MAPPER.readValue(PULL, TransferRequest.class);
        long start = System.nanoTime();
        Transfer pull =
                Futures.join(transfers.submit(request).thenCompose(accepted -> transfers.await(accepted, PATIENCE_MS)));
        long nanos = System.nanoTime() - start;
        if (!pull.view().state().equals("succeeded")) {
            throw new IllegalStateException("The pull did not succeed: " + pull.view());
        }
        return nanos;
    }
}
