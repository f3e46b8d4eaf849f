package dev.boltmem.rdma.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.TempFolders;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Over a Unix socket, where what is written can be read at once. */
class SideChannelTest {
    private static final int TIMEOUT_MS = 30_000;
    private static final int FRAMING_BYTES = 17;

    private final Path folder = TempFolders.create();
    private final NativeSocket far;
    private final SideChannel near;

    SideChannelTest() throws IOException {
        try (NativeListener listener = NativeListener.at(folder.resolve("socket"))) {
            far = NativeSocket.connect(folder.resolve("socket"), TIMEOUT_MS);
            near = new SideChannel(listener.accept(TIMEOUT_MS), TIMEOUT_MS);
        }
    }

    @AfterEach
    void close() {
        far.close();
        near.socket.close();
        TempFolders.delete(folder);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7, 4096, 5000})
    void framesOfAnySizeArriveWholeHoweverTheStreamIsCut(int step) throws IOException {
        List<byte[]> bodies = new ArrayList<>();
        ByteBuffer stream = ByteBuffer.allocate(40_000);
        for (int size : new int[] {0, 4, 4079, 4, 4080, 20_000, 0}) {
            byte[] body = Bytes.random(size, size);
            near.begin(SideChannel.Type.REQUEST, bodies.size(), size).put(body);
            near.sendBegun();
            stream.put(far.read(FRAMING_BYTES + size, TIMEOUT_MS));
            bodies.add(body);
        }

        int arrived = 0;
        for (stream.flip(); stream.hasRemaining(); ) {
            byte[] part = new byte[Math.min(step, stream.remaining())];
            stream.get(part);
            far.write(part, TIMEOUT_MS);
            // A read takes no more than its buffer has room for.
            for (int reads = 0; reads < Math.min(step, 4); reads++) {
                near.readAvailable();
                for (ByteBuffer frame = near.nextFrame(); frame != null; frame = near.nextFrame()) {
                    assertThat(SideChannel.typeOf(frame)).isEqualTo(SideChannel.Type.REQUEST);
                    assertThat(frame.getLong()).isEqualTo(arrived);
                    assertThat(frame).isEqualTo(ByteBuffer.wrap(bodies.get(arrived++)));
                }
            }
        }
        assertThat(arrived).isEqualTo(bodies.size());
    }

    @Test
    void aDamagedFrameIsRefused() throws IOException {
        near.send(SideChannel.Type.CREDIT, 1, 2);
        byte[] frame = far.read(FRAMING_BYTES + 4, TIMEOUT_MS);
        frame[15] ^= 1;
        far.write(frame, TIMEOUT_MS);

        near.readAvailable();
        assertThatThrownBy(near::nextFrame)
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining("damaged");
    }

    @Test
    void aFrameAboveTheLimitIsRefusedByItsLength() throws IOException {
        byte[] length = new byte[4];
        Arrays.fill(length, (byte) 0xff);
        far.write(length, TIMEOUT_MS);

        near.readAvailable();
        assertThatThrownBy(near::nextFrame)
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining("4294967295");
    }
}
