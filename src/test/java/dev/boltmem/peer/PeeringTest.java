package dev.boltmem.peer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.platform.NativeSocket;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.LoggedEvents;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PeeringTest {
    private static int freePort() throws IOException {
        try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return probe.getLocalPort();
        }
    }

    private static void awaitReason(TestBroker broker, String reason) {
        Eventually.holds(
                () -> assertThat(broker.json("/peers").at("/peers/0/reason").asString())
                        .contains(reason));
        assertThat(broker.json("/peers").at("/peers/0/state").asString()).isEqualTo("down");
    }

    @Test
    void nodesThatShareOneListIncludingThemselvesHaveOneSessionEach() throws IOException {
        int[] ports = {freePort(), freePort()};
        String list = "boltmem.peers=127.0.0.1:" + ports[0] + ", localhost:" + ports[1];
        try (TestBroker a = TestBroker.start("a", list, "boltmem.peer-port=" + ports[0]);
                TestBroker b = TestBroker.start("b", list, "boltmem.peer-port=" + ports[1])) {
            a.awaitLinkWith(b, "tcp");
            Eventually.holds(() -> assertThat(a.json("/peers").get("peers")).hasSize(1));
            Eventually.holds(() -> assertThat(b.json("/peers").get("peers")).hasSize(1));

            CompletableFuture<Reply> wait = a.getLater("/regions/kv?node=b&signal=1&waitMs=60000");
            b.create("kv", 5);
            b.post("/regions/kv/signal", "{'value': 1}").expect(200);
            assertThat(wait.join().expect(200).json()).isEqualTo(b.json("/regions/kv"));
            a.get("/regions/kv?node=a").problem(404, "region_not_found");
            a.delete("/regions/kv?node=b").expect(204);
            assertThat(a.delete("/regions/kv?node=b").problem(404, "region_not_found"))
                    .contains("Node b");
            assertThat(LoggedEvents.messages()).noneMatch(message -> message.contains("is gone"));
        }
    }

    @Test
    void theWrongSecretOrATakenNameGetsNothingAndBothSidesSayWhy() {
        try (TestBroker a = TestBroker.start("a")) {
            String peers = TestBroker.peersSetting(a);
            try (TestBroker stranger = TestBroker.start("s", peers, "boltmem.cluster-secret=" + "x".repeat(32))) {
                awaitReason(stranger, "boltmem.cluster-secret differs");
                assertThat(LoggedEvents.messages()).anyMatch(message -> message.contains("its proof is wrong"));
            }
            try (TestBroker twin = TestBroker.start("a", peers)) {
                awaitReason(twin, "also named a");
            }
            assertThat(a.json("/peers").get("peers")).isEmpty();

            try (TestBroker b = TestBroker.start("b", peers)) {
                a.awaitLinkWith(b, "tcp");
                try (TestBroker twin = TestBroker.start("b", peers)) {
                    awaitReason(twin, "already has a peer named b");
                }
                assertThat(a.peer("b").get("address").asString()).endsWith(":" + b.peerPort());
            }
        }
    }

    @Test
    void aReplayedHandshakeOrAnotherVersionLearnsNothing() throws IOException {
        byte[] recorded = recordDialer();
        try (TestBroker a = TestBroker.start("a")) {
            assertThat(answerTo(a, recorded)).hasSize(44);
            recorded[11] = 9;
            assertThat(answerTo(a, Arrays.copyOf(recorded, 12))).hasSize(44);

            Eventually.holds(() -> assertThat(String.join("\n", LoggedEvents.messages()))
                    .contains("replayed an old handshake", "version 9 of the peer protocol"));
            assertThat(a.json("/peers").get("peers")).isEmpty();

            for (int version = 10; version < 110; version++) {
                recorded[11] = (byte) version;
                answerTo(a, Arrays.copyOf(recorded, 12));
            }
            Eventually.holds(() -> assertThat(LoggedEvents.messages()).anyMatch(line -> line.contains("left out")));
            assertThat(LoggedEvents.messages())
                    .filteredOn(line -> line.startsWith("Refused a peer"))
                    .hasSize(50);
        }
    }

    /** What a dialer with the right secret sends to an acceptor whose nonce is all zeros. */
    private static byte[] recordDialer() throws IOException {
        try (ServerSocket acceptor = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                NativeSocket dialer = NativeSocket.connect((InetSocketAddress) acceptor.getLocalSocketAddress(), 5000);
                Socket accepted = acceptor.accept()) {
            accepted.getOutputStream()
                    .write(ByteBuffer.allocate(44)
                            .put("BOLTMEM\n".getBytes(UTF_8))
                            .putInt(1)
                            .array());
            accepted.shutdownOutput();
            assertThatThrownBy(() -> new Handshake(new PeerTls())
                            .dial(dialer, TestBroker.SECRET, new Hello("b", "e", 1, "s", "control", null, null, null)))
                    .hasMessageContaining("refused our proof");
            dialer.close();
            return accepted.getInputStream().readAllBytes();
        }
    }

    private static byte[] answerTo(TestBroker broker, byte[] sent) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), broker.peerPort())) {
            socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
            socket.getOutputStream().write(sent);
            return socket.getInputStream().readAllBytes();
        }
    }

    @Test
    void readsHostsWithAndWithoutAPort() {
        assertThat(Stream.of("studio-2", " 10.0.0.2:9 ", "[fe80::1%en2]:7")
                        .map(text -> PeerAddress.parse("boltmem.peers", text)))
                .containsExactly(
                        new PeerAddress("studio-2", 7471),
                        new PeerAddress("10.0.0.2", 9),
                        new PeerAddress("fe80::1%en2", 7));
        assertThatThrownBy(() -> PeerAddress.parse("boltmem.peers", "fd00::2:7471"))
                .hasMessageContaining("[fd00::2]:7471");
    }
}
