package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Loading models, using them, and pushing them to all. */
class WeightsTest extends ClientTestBase {
    @TempDir
    Path folder;

    private void load(int tensorSize) throws IOException {
        broker.loadSafetensors(Checkpoints.writeSharded(folder, tensorSize, 1), "m")
                .close();
    }

    @Test
    void aModelOutlivesItsLoaderAndItsWindowsOutliveIt() throws IOException {
        int size = 9 * MIB;
        List<Long> left = new CopyOnWriteArrayList<>();
        try (Broker loader = Broker.connect(options())) {
            loader.loadSafetensors(Checkpoints.writeSharded(folder, size, 1), "m", (done, all) -> left.add(all - done));
        }
        assertThat(left).contains((long) size).endsWith(0L);

        Weights weights = broker.tensors("m");
        Tensor head = weights.get("head");
        ByteBuffer window = head.window();
        assertThat(weights.tensors().keySet()).containsExactly("embed", "head", "none");
        assertThat(weights.metadata()).isEqualTo(Map.of("format", "pt"));
        assertThat(head.dtype()).isEqualTo("bfloat16");
        assertThat(head.shape()).containsExactly(1L, size / 2L);
        assertThat(window.isReadOnly()).isTrue();
        assertThat(weights.get("none").window().capacity()).isZero();
        assertThatThrownBy(() -> weights.get("none").read(-1, 1)).isInstanceOf(ApiException.OutOfRange.class);
        assertThatThrownBy(() -> weights.get("absent")).hasMessageContaining("no tensor 'absent'");
        Bytes.assertSame(remote.tensors("m").get("embed").read(0, size), Bytes.random(size, 1));

        weights.close();
        broker.unload("m");
        assertThat(broker.regions()).isEmpty();
        assertThat(window.mismatch(ByteBuffer.wrap(Bytes.random(size, 2)))).isEqualTo(-1);
    }

    @Test
    void aDamagedModelIsRefusedAndCanBeUnloaded() throws IOException {
        load(10);
        String manifest = new String(HERE.read("m"), UTF_8);
        assertThatThrownBy(() -> load(10)).isInstanceOf(ApiException.NameTaken.class);
        broker.delete("m:1");
        assertThatThrownBy(() -> broker.tensors("m")).isInstanceOf(ApiException.RegionNotFound.class);
        HERE.create("m", manifest.getBytes(UTF_8));
        remote.get("m").seal();
        assertThatThrownBy(() -> broker.tensors("m")).hasMessageContaining("m:1 of m is missing");

        Map.of(
                        manifest.replace("\"version\":1", "\"version\":2"), "version 2",
                        manifest.replace("\"offset\":0", "\"offset\":8"), "multiple of 16384",
                        manifest.replace("\"size\":16384", "\"size\":32768"), "the manifest says 32768",
                        manifest.replace("head", "embed"), "two tensors")
                .forEach((document, cause) -> {
                    broker.delete("m");
                    HERE.create("m", document.getBytes(UTF_8));
                    remote.get("m").seal();
                    assertThatThrownBy(() -> broker.tensors("m"))
                            .isInstanceOf(InvalidWeightsException.class)
                            .hasMessageContaining(cause);
                });
        Eventually.holds(() -> assertThat(remote.holds()).isEmpty());

        broker.delete("m");
        assertThatThrownBy(() -> load(10)).hasMessageContaining("without a manifest");
        broker.unload("m");
        assertThatThrownBy(() -> broker.unload("m")).isInstanceOf(ApiException.RegionNotFound.class);
    }

    @Test
    void aChecksumIsTheSha256OfASealedRegion() throws Exception {
        Region region = broker.create(RegionSpec.ofSize(3));
        region.write(0, new byte[] {1, 2, 3});
        assertThatThrownBy(() -> region.checksum(Duration.ZERO)).isInstanceOf(ApiException.ConditionNotMet.class);

        byte[] digest = MessageDigest.getInstance("SHA-256").digest(new byte[] {1, 2, 3});
        assertThat(region.seal().checksum(Eventually.PATIENCE))
                .isEqualTo("sha256:" + HexFormat.of().formatHex(digest));
    }

    @Test
    void aPushToAllCanBeCancelledAndRunAgain() throws Exception {
        load(20 * MIB);
        SharedBrokers.CABLE.setSlow(true);
        Broadcast first = broker.pushToAll("m");
        CompletableFuture<Broadcast> waiting = first.awaitAsync();
        assertThatThrownBy(() -> first.await(Duration.ZERO)).isInstanceOf(DeadlineException.class);
        assertThat(remote.broadcast(first.id()).cancel().state()).isEqualTo(Transfer.State.CANCELLED);
        assertThatThrownBy(waiting::join).hasCauseInstanceOf(ApiException.TransferCancelled.class);
        SharedBrokers.CABLE.setSlow(false);

        List<Long> reports = new CopyOnWriteArrayList<>();
        Broadcast second = broker.pushToAll("m", BroadcastOptions.defaults().nodes("studio-2"))
                .awaitAsync((done, all) -> reports.add(done))
                .get(Eventually.PATIENCE.toSeconds(), TimeUnit.SECONDS);

        assertThat(reports).endsWith(40L * MIB + broker.get("m").size());
        assertThat(second.nodes()).extracting(Broadcast.Delivery::node).containsExactly("studio-2");
        assertThat(broker.get("m:1", "studio-2", Wait.NONE).checksum(Eventually.PATIENCE))
                .isEqualTo(broker.get("m:1").checksum(Eventually.PATIENCE));
    }
}
