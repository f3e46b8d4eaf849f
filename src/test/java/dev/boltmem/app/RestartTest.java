package dev.boltmem.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.client.RegionSpec;
import dev.boltmem.platform.Os;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Brokers in processes of their own, stopped as an operator or the kernel would. */
@Tag("long")
class RestartTest {
    @Test
    void aFrozenPeerGoesDownAndComesBackAndAKilledOneLeavesNothing() throws IOException {
        try (Fabric fabric = new Fabric();
                TestBroker a = TestBroker.start("a");
                TestBroker b = TestBroker.startProcess(
                        "b",
                        TestBroker.peersSetting(a),
                        fabric.mac("b", "port rdma_en2 cable=x ip=10.77.1.2").librarySetting())) {
            a.awaitLinkWith(b, "tcp");
            a.create("kv", Bytes.random(100_000, 1));
            String push = "{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'create': true}";

            Shell.signal("STOP", b.process().pid());
            a.transfer(push + ", 'timeoutMs': 200}").problem(502, "transfer_timeout");
            assertThat(a.transfer(push + "}").problem(502, "peer_unavailable")).contains("silent for 4000 ms");
            assertThat(a.peer("b").get("state").asString()).isEqualTo("down");
            assertThat(a.json("/holds").get("holds")).isEmpty();
            Shell.signal("CONT", b.process().pid());
            a.awaitLinkWith(b, "tcp");
            b.emptyOut();
            String oldId = a.transfer(push + "}")
                    .expect(200)
                    .json()
                    .get("destinationId")
                    .asString();

            ProcessHandle link = ProcessHandle.of(
                            b.json("/devices").at("/verbs/0/pid").asLong())
                    .orElseThrow();
            Set<String> slabs = memfdsOf(b.process().pid());
            if (!Os.isMac()) {
                assertThat(processesMapping(slabs))
                        .containsExactlyInAnyOrder(b.process().pid(), link.pid());
            }
            String oldTransfer = b.startTransfer("{'source': {'region': 'kv'}, 'destination': {'region': 'kv'}}");
            b.process().destroyForcibly().onExit().join();
            Eventually.holds(() -> assertThat(link.info().command()).isEmpty());
            assertThat(processesMapping(slabs)).isEmpty();

            assertThat(b.socket()).exists();
            try (TestBroker reborn =
                    TestBroker.start("b", TestBroker.peersSetting(a), "boltmem.socket=" + b.socket())) {
                a.awaitLinkWith(reborn, "tcp");
                a.transfer(push + "}").expect(200);
                reborn.get("/regions/" + oldId).problem(404, "region_not_found");
                reborn.startTransfer("{'source': {'region': 'kv'}, 'destination': {'region': 'kv'}}");
                reborn.get("/transfers/" + oldTransfer).problem(404, "transfer_not_found");
            }
        }
    }

    /** Those that have any of these memfds mapped. Only Linux can tell. */
    private static List<Long> processesMapping(Set<String> inodes) {
        return ProcessHandle.allProcesses()
                .map(ProcessHandle::pid)
                .filter(pid -> !Collections.disjoint(memfdsOf(pid), inodes))
                .toList();
    }

    private static Set<String> memfdsOf(long pid) {
        try {
            return Files.readAllLines(Path.of("/proc/" + pid + "/maps"), ISO_8859_1).stream()
                    .filter(line -> line.contains("/memfd:"))
                    .map(line -> line.split(" +", 6)[4])
                    .collect(Collectors.toSet());
        } catch (IOException goneOrAnotherUsers) {
            return Set.of();
        }
    }

    private static Socket begin(TestBroker broker, String call, String rest) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), broker.port());
        socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
        socket.getOutputStream().write((call + " HTTP/1.1\r\nHost: localhost\r\n" + rest).getBytes(ISO_8859_1));
        return socket;
    }

    private static String read(Socket socket, int count) throws IOException {
        return new String(socket.getInputStream().readNBytes(count), ISO_8859_1);
    }

    @Test
    void sigtermAnswersEveryCallAndRemovesTheSocket() throws IOException {
        try (TestBroker b = TestBroker.start("b");
                FaultyProxy cable = new FaultyProxy(b.peerPort());
                TestBroker a = TestBroker.startProcess("a", cable.peersSetting());
                dev.boltmem.client.Broker worker = dev.boltmem.client.Broker.connect(a.url())) {
            a.awaitLinkWith(b, "tcp");
            ByteBuffer view = worker.create(RegionSpec.ofSize(4)).window().putInt(0, 42);
            a.create("kv", 32 << 20);
            a.create("inbox", 4);
            cable.stallAfter(0);
            String push = "{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'create': true}, 'seal': true}";
            CompletableFuture<Reply> transfer =
                    a.sendLater("POST", "/transfers?waitMs=3600000", BodyPublishers.ofString(push.replace('\'', '"')));
            cable.awaitStall();
            CompletableFuture<Reply> consumer = b.getLater("/regions/kv?sealed=true&waitMs=3600000");
            CompletableFuture<Reply> wait = a.getLater("/regions/never?waitMs=3600000");
            CompletableFuture<Reply> waitOnPeer = a.getLater("/regions/never?node=b&waitMs=3600000");

            try (Socket finishing = begin(a, "PUT /regions/inbox/data", "Content-Length: 2\r\n\r\nx");
                    Socket stalled = begin(a, "PUT /regions/inbox/data?offset=2", "Content-Length: 2\r\n\r\nx");
                    Socket download = begin(a, "GET /regions/kv/data", "Connection: close\r\n\r\n");
                    Socket unread = begin(a, "GET /regions/kv/data", "\r\n")) {
                Eventually.holds(() -> {
                    assertThat(a.json("/node").get("waiters").asInt()).isOne();
                    assertThat(b.json("/node").get("waiters").asInt()).isEqualTo(2);
                    assertThat(a.json("/holds").findValuesAsString("kind"))
                            .filteredOn("http"::equals)
                            .hasSize(4);
                });

                a.process().destroy();
                Eventually.holds(() -> a.get("/actuator/health/readiness").expect(503));
                finishing.getOutputStream().write('y');
                assertThat(read(finishing, 12)).isEqualTo("HTTP/1.1 204");
                assertThat(download.getInputStream().readAllBytes()).hasSizeGreaterThan(32 << 20);

                for (CompletableFuture<Reply> call : List.of(transfer, wait, waitOnPeer)) {
                    call.join().problem(503, "shutting_down");
                }
                assertThat(read(stalled, 12)).isEqualTo("HTTP/1.1 503");
                consumer.join().expect(410);
                Eventually.holds(() -> assertThat(a.process().isAlive()).isFalse());
                assertThat(read(unread, 1000)).contains("Content-Length: " + (32 << 20));
            }
            assertThat(a.process().exitValue())
                    .as("ended by itself, not by its deadline")
                    .isEqualTo(143);
            assertThat(a.socket()).doesNotExist();
            assertThat(a.log()).doesNotContain("ERROR", TestBroker.SECRET);
            assertThat(view.getInt(0)).isEqualTo(42);
            cable.heal();
            b.awaitEmpty();
        }
    }
}
