package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class WindowTest extends ClientTestBase {
    @Test
    void sharesMemoryWithTheBrokerAndTurnsReadOnlyOnceSealed() {
        Region region = broker.create(RegionSpec.ofSize(8).name("shared"));
        ByteBuffer window = region.window();

        window.putInt(0, 0x04030201);
        HERE.put("/regions/shared/data?offset=4", new byte[] {9}).expect(204);

        assertThat(HERE.read("shared")).startsWith(1, 2, 3, 4, 9);
        assertThat(window.get(4)).isEqualTo((byte) 9);
        HERE.post("/regions/shared/seal", "").expect(200);
        assertThat(region.window().getInt(0)).isEqualTo(0x04030201);
        assertThatThrownBy(() -> region.window().put(0, (byte) 0)).isInstanceOf(ReadOnlyBufferException.class);
    }

    @Test
    void memoryIsFreeAtOnceIfNoWindowWasTaken() {
        Region region = broker.create(RegionSpec.ofSize(MIB));
        region.write(0, new byte[] {1});

        region.delete();

        assertThat(figure("usedBytes")).isZero();
        assertThatThrownBy(() -> region.read(0, 1)).isInstanceOf(ClosedException.class);
        assertThatThrownBy(() -> region.write(0, new byte[1])).isInstanceOf(ClosedException.class);
        assertThatThrownBy(region::window).isInstanceOf(ClosedException.class);
    }

    @Test
    void anyBufferMadeFromAWindowKeepsTheHold() {
        List<Function<ByteBuffer, Buffer>> derivations = List.of(
                window -> window.slice(8, 8).slice(),
                ByteBuffer::duplicate,
                ByteBuffer::asReadOnlyBuffer,
                window -> window.asFloatBuffer().slice().duplicate(),
                window -> window.position(1).asLongBuffer(),
                window -> window.order(ByteOrder.BIG_ENDIAN).asIntBuffer().asReadOnlyBuffer());
        List<Buffer> derived = new ArrayList<>(derivations.stream()
                .map(derive -> derive.apply(windowOnDeletedRegion(64)))
                .toList());

        collectWindows(derivations.size());

        assertThat(derived).allMatch(Buffer::isDirect);
        derived.clear();
        collectWindows(0);
    }

    @Test
    void aWindowOutlivesItsRegionAndItsConnectionAndTouchesNoOtherRegion() {
        Region region = broker.create(RegionSpec.ofSize(MIB).name("first"));
        ByteBuffer window = region.window().put(0, (byte) 5);
        broker.close();
        HERE.get("/regions/first").expect(404);
        assertThatThrownBy(() -> region.read(0, 1)).isInstanceOf(ClosedException.class);
        System.gc();

        HERE.create("second", MIB);
        assertThat(window.get(0)).isEqualTo((byte) 5);
        window.put(Bytes.random(MIB, 2));

        Bytes.assertSame(HERE.read("second"), new byte[MIB]);
        assertThat(figure("drainingBytes")).isEqualTo(MIB);
        assertThat(window.flip()).isEqualTo(ByteBuffer.wrap(Bytes.random(MIB, 2)));
    }

    @Test
    void closingDuringACopyLeavesTheMemoryUntilItEnds() throws IOException {
        Region region = broker.create(RegionSpec.ofSize(MIB));
        InputStream closingMidway = new ByteArrayInputStream(Bytes.random(MIB, 3)) {
            @Override
            public synchronized int read(byte[] bytes, int offset, int count) {
                if (pos == 0) {
                    broker.close();
                    HERE.create("next", MIB);
                }
                return super.read(bytes, offset, count);
            }
        };

        region.writeFrom(0, MIB, closingMidway);

        Bytes.assertSame(HERE.read("next"), new byte[MIB]);
        awaitFigure("holds", 0);
    }

    @Test
    void aForgottenRegionAndAForgottenConnectionAreClosed() {
        Broker.connect(options()).create(RegionSpec.ofSize(1));

        Eventually.holds(() -> {
            System.gc();
            assertThat(figure("usedBytes")).isZero();
        });
    }

    @Test
    void aFullBrokerGetsBackWhatUnreachableWindowsHeld() {
        try (Broker small = Broker.connect(THERE.url())) {
            Region first = small.create(RegionSpec.ofSize(200 * MIB).zeroed(false));
            first.window();
            first.delete();

            Region second = small.create(RegionSpec.ofSize(200 * MIB).zeroed(false));

            assertThat(small.node().number("usedBytes")).isEqualTo(second.size());
            assertThatThrownBy(() -> small.create(RegionSpec.ofSize(200 * MIB)))
                    .isInstanceOf(ApiException.NoRoom.class);
        }
    }

    private ByteBuffer windowOnDeletedRegion(int size) {
        Region region = broker.create(RegionSpec.ofSize(size));
        ByteBuffer window = region.window();
        region.delete();
        return window;
    }

    /** A window that nothing refers to shows when the collector and the cleaner have done their work. */
    private void collectWindows(int expectedHolds) {
        windowOnDeletedRegion(1);
        Eventually.holds(() -> {
            System.gc();
            assertThat(remote.holds()).hasSizeLessThanOrEqualTo(expectedHolds);
        });
        assertThat(remote.holds()).hasSize(expectedHolds);
    }
}
