package dev.boltmem.app.warmup;

import dev.boltmem.app.Broker;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.config.BoltmemProperties;
import dev.boltmem.config.Settings;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

/**
 * A worker's usual calls, between two small brokers in this JVM that exist only for them. The real broker then runs
 * the same compiled code, while its regions, history and metrics have seen nothing.
 */
final class PracticeCalls {
    private record Held(long hold, Id region) {}

    private record Id(String id) {}

    private record Started(String id, String state) {}

    /** The JVM has little left to compile after these. */
    private static final int ROUNDS = 4000;

    private static final long MAX_DURATION_MS = 7000;
    private static final int TIMEOUT_MS = 5000;
    private static final int MAX_REPLY_BYTES = 1 << 20;
    /** More than one batch. */
    private static final long LARGE_BYTES = 9 * Sizes.MIB;

    private final NativeSocket worker;
    private final NativeSocket transfers;

    private PracticeCalls(NativeSocket worker, NativeSocket transfers) {
        this.worker = worker;
        this.transfers = transfers;
    }

    /** Returns how many rounds it made. An interrupt ends it early. */
    static long run(Path scratch, boolean sendfile) throws IOException {
        try (ScratchFolder folder = ScratchFolder.create(scratch)) {
            Map<String, String> ofA = folder.settingsOf("a");
            Map<String, String> ofB = folder.settingsOf("b");
            ofA.put("boltmem.tcp.sendfile", String.valueOf(sendfile));
            ofA.put("boltmem.cluster-secret", ofB.get("boltmem.cluster-secret"));
            try (Broker b = start(ofB)) {
                ofA.put("boltmem.peers", "127.0.0.1:" + b.peerPort);
                try (Broker a = start(ofA);
                        NativeSocket worker = NativeSocket.connect(a.settings.socket(), TIMEOUT_MS);
                        NativeSocket transfers = NativeSocket.connect(a.settings.socket(), TIMEOUT_MS)) {
                    for (int ms = 0; ms < TIMEOUT_MS && a.peers.find("b") == null && Threads.sleep(10); ) {
                        ms += 10;
                    }
                    return new PracticeCalls(worker, transfers).repeat(b);
                }
            }
        }
    }

    private static Broker start(Map<String, String> settings) throws IOException {
        BoltmemProperties properties = new Binder(new MapConfigurationPropertySource(settings))
                .bindOrCreate("boltmem", BoltmemProperties.class);
        return new Broker(Settings.of(properties, 0), new PrometheusMeterRegistry(PrometheusConfig.DEFAULT));
    }

    private long repeat(Broker b) throws IOException {
        call(worker, "hello", Map.of("version", 1));
        call(transfers, "hello", Map.of("version", 1, "transfers", true));
        call(worker, "create", Map.of("region", Map.of("size", LARGE_BYTES, "name", "x")));
        Map<String, Object> here = Map.of("region", "x");
        Map<String, Object> there = Map.of("node", "b", "region", "x");
        Map<String, Object> copy = Map.of("node", "b", "region", "x", "create", true);
        long endNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(MAX_DURATION_MS);
        long round = 0;
        for (;
                round < ROUNDS
                        && System.nanoTime() < endNanos
                        && !Thread.currentThread().isInterrupted();
                round++) {
            if (round % 64 == 0) {
                b.regions.deleteAll("it is copied again");
                transfer(Map.of("source", here, "destination", copy));
            }
            for (int i = 0; i < 4; i++) {
                createAndDelete(i % 2 == 0);
            }
            transfer(Map.of("source", here, "destination", copy, "segments", firstBytes(4 * Sizes.KIB)));
            transfer(Map.of("source", there, "destination", here, "segments", firstBytes(4 * Sizes.KIB)));
            List<?> layer = firstBytes(round % 4 == 0 ? 600 * Sizes.KIB : 32 * Sizes.KIB);
            transfer(Map.of("source", here, "destination", copy, "segments", layer, "signal", round + 1));
        }
        return round;
    }

    private static List<?> firstBytes(long length) {
        return List.of(List.of(0, 0, length));
    }

    private void createAndDelete(boolean zeroed) throws IOException {
        Held held = call(worker, "create", Map.of("region", Map.of("size", 16 * Sizes.KIB), "zeroed", zeroed))
                .body(Held.class);
        call(worker, "delete", Map.of("region", held.region().id()));
        call(worker, "release", Map.of("hold", held.hold()));
    }

    private void transfer(Map<String, Object> request) throws IOException {
        Started started = call(transfers, "start", request).body(Started.class);
        if (started.state().equals("running")) {
            call(transfers, "await", Map.of("transfer", started.id(), "waitMs", 1000));
        }
    }

    private static Message call(NativeSocket socket, String op, Map<String, Object> body) throws IOException {
        socket.write(Message.encode(op, 1, body), TIMEOUT_MS);
        Message reply = Message.read(socket, MAX_REPLY_BYTES, TIMEOUT_MS);
        if (reply.op().equals(Message.ERROR)) {
            throw reply.body(Problem.Body.class).toProblem();
        }
        return reply;
    }
}
