package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.restart.keeper.KeeperStatus;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class ReconnectTest {
    private static final int MIB = 1 << 20;

    private static TestBroker start(Path socket, int port) {
        return TestBroker.startProcess(
                "kept",
                "boltmem.restart.keep-regions=true",
                "boltmem.capacity=8MiB",
                "boltmem.socket=" + socket,
                "server.port=" + port);
    }

    @Test
    void comesBackWithItsHoldsAndItsRegions(@TempDir Path folder) throws IOException {
        Path socket = folder.resolve("s");
        TestBroker process = start(socket, 0);
        ConnectOptions options = ConnectOptions.defaults().url(process.url()).reconnect(true);
        try (Broker broker = Broker.connect(options);
                Broker remote = Broker.connect(options.local(false));
                Broker impatient = Broker.connect(options)) {
            Region owned = broker.create(RegionSpec.ofSize(MIB).name("owned"));
            owned.write(0, new byte[] {1});
            Region deleted = broker.create(RegionSpec.ofSize(MIB));
            ByteBuffer window = deleted.window().put(0, (byte) 2);
            deleted.delete();
            Region dropped = broker.create(RegionSpec.ofSize(MIB).name("dropped"));
            impatient.create(RegionSpec.ofSize(1).name("abandoned"));
            broker.copy("owned", "dropped", TransferOptions.defaults()).await();
            int port = URI.create(process.url()).getPort();

            process.close();
            dropped.close();
            impatient.close();
            var created = CompletableFuture.supplyAsync(
                    () -> broker.create(RegionSpec.ofSize(1).name("later")), work -> new Thread(work).start());
            var seen = CompletableFuture.supplyAsync(() -> remote.get("owned"), work -> new Thread(work).start());
            process = start(socket, port);

            assertThat(seen.join().id()).isEqualTo(owned.id());
            String later = created.join().id();
            Eventually.holds(() -> assertThat(broker.holds().stream().map(hold -> hold.text("region")))
                    .containsExactlyInAnyOrder(owned.id(), deleted.id(), later));
            assertThat(broker.regions().map(region -> region.name().orElseThrow()))
                    .containsExactly("owned", "dropped", "later");
            broker.copy("owned", "dropped", TransferOptions.defaults()).await();
            assertThatThrownBy(() -> {
                        while (true) {
                            broker.create(RegionSpec.ofSize(MIB)).write(0, new byte[] {-1});
                        }
                    })
                    .isInstanceOf(ApiException.NoRoom.class);
            assertThat(owned.seal().read(0, 1)).containsExactly(1);
            assertThat(window.get(0)).isEqualTo((byte) 2);

            try (Broker brief = Broker.connect(options.timeout(Duration.ofSeconds(3)))) {
                process.close();
                assertThatThrownBy(() -> brief.open("owned")).hasMessageContaining("not come back within 3000 ms");
            }
        } finally {
            process.process().destroyForcibly().onExit().join();
            KeeperStatus.release(socket);
        }
    }
}
