package dev.boltmem.peer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.platform.NativeSocket;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EncryptionTest {
    private static final int MIB = 1 << 20;
    private static final int PATIENCE_MS = 60_000;

    private interface Side {
        void run() throws IOException;
    }

    @Test
    void aFlippedBitClosesTheStreamAndNoWrongByteLands() throws IOException {
        try (TestBroker far = TestBroker.start("far", "boltmem.peer-encryption=all");
                FaultyProxy proxy = new FaultyProxy(far.peerPort());
                TestBroker near = TestBroker.start("near", proxy.peersSetting())) {
            near.awaitLinkWith(far, "tcp");
            assertThat(near.links("far", "tcp").get(0).get("encrypted").asBoolean())
                    .isTrue();
            byte[] bytes = Bytes.random(5 * MIB + 1, 1);
            near.create("source", bytes);
            Eventually.holds(() -> assertThat(proxy.purposes()).hasSizeGreaterThanOrEqualTo(9));
            int connections = proxy.connectionsMade();

            proxy.damage(1);
            near.transfer("{'source': {'region': 'source'}, 'destination': {'node': 'far', 'create': true}}")
                    .expect(200);

            Bytes.assertSame(far.read("source"), bytes);
            Eventually.holds(() -> assertThat(proxy.connectionsMade()).isGreaterThan(connections));
        }
    }

    /** Whoever is in the middle can pass the hellos on, but must then make the TLS handshake with a key of its own. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aKeyThatTheHelloDidNotNameIsRefused(boolean honestDialer) throws IOException {
        NativeSocket.Pair pair = NativeSocket.pair();
        PeerTls honest = new PeerTls();
        Hello other = hello(new PeerTls());
        try (NativeSocket victim = pair.first();
                NativeSocket middle = pair.second()) {
            var unused = beside(() -> shake(new PeerTls(), other, middle, !honestDialer));
            assertThatThrownBy(() -> shake(honest, hello(honest), victim, honestDialer))
                    .hasMessageContaining("someone is in between");
        }
    }

    @Test
    void aWriteThatFindsNoRoomIsResumedInsideATunnel() throws IOException {
        NativeSocket.Pair pair = NativeSocket.pair();
        PeerTls one = new PeerTls();
        PeerTls other = new PeerTls();
        try (NativeSocket writer = pair.first();
                NativeSocket reader = pair.second()) {
            for (int layer = 0; layer < 2; layer++) {
                CompletableFuture<Void> accepted = beside(() -> shake(other, hello(other), reader, false));
                shake(one, hello(one), writer, true);
                accepted.join();
            }
            byte[] bytes = Bytes.random(3 * MIB, 2);
            int sent = 0;
            for (int count = 1; count > 0; sent += count) {
                count = writer.writeSome(bytes, sent, null, 0);
            }
            byte[] rest = Arrays.copyOfRange(bytes, sent, bytes.length);
            assertThat(rest).isNotEmpty();
            CompletableFuture<Void> written = beside(() -> writer.write(rest, PATIENCE_MS));
            Bytes.assertSame(reader.read(bytes.length, PATIENCE_MS), bytes);
            written.join();
        }
    }

    private static Hello hello(PeerTls tls) {
        return new Hello("n", "e", 1, "s", "control", null, tls.publicKey, true);
    }

    private static void shake(PeerTls tls, Hello own, NativeSocket socket, boolean dials) throws IOException {
        Hello unused = dials
                ? new Handshake(tls).dial(socket, TestBroker.SECRET, own)
                : new Handshake(tls).accept(socket, List.of(TestBroker.SECRET), theirs -> own);
    }

    private static CompletableFuture<Void> beside(Side side) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        side.run();
                    } catch (IOException failure) {
                        throw new CompletionException(failure);
                    }
                },
                work -> new Thread(work).start());
    }
}
