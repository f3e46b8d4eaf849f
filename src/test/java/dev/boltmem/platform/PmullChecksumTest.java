package dev.boltmem.platform;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** The checksum against the JDK's, at every length up to ten blocks and every alignment in a cache line. */
class PmullChecksumTest {
    private static final int ALIGNMENTS = 64;
    private static final int LONGEST = 2048;

    private final byte[] input = Bytes.random(1 << 20, 1);

    private int jdks(CRC32C checksum, int start, int length) {
        checksum.update(input, start, length);
        return (int) checksum.getValue();
    }

    /** In the order of native/test/crc32c_table.c: each part alone, and then after all the earlier ones. */
    private ByteBuffer expected() {
        ByteBuffer table = ByteBuffer.allocate(4 * ALIGNMENTS * (2 * LONGEST + 3));
        CRC32C running = new CRC32C();
        for (int start = 0; start < ALIGNMENTS; start++) {
            for (int length = 0; length <= LONGEST; length++) {
                table.putInt(jdks(new CRC32C(), start, length)).putInt(jdks(running, start, length));
            }
            table.putInt(jdks(new CRC32C(), start, input.length - start));
        }
        return table.flip();
    }

    @Test
    void thisProcessorsAgrees() throws IOException {
        ByteBuffer expected = expected();
        try (SharedMemory memory = SharedMemory.create(input.length)) {
            RawMemory.view(memory.address(), input.length).put(input);
            Checksum alone = new Checksum();
            Checksum running = new Checksum();
            for (int start = 0; start < ALIGNMENTS; start++) {
                for (int length = 0; length <= LONGEST; length++) {
                    alone.reset();
                    alone.add(memory.address() + start, length);
                    running.add(memory.address() + start, length);
                    assertThat(new int[] {alone.value(), running.value()})
                            .containsExactly(expected.getInt(), expected.getInt());
                }
                expected.getInt();
            }
        }
    }

    /** `make test-cross` builds the program and names it. */
    @Test
    @EnabledIfSystemProperty(named = "test.crc32c", matches = ".+")
    void arm64sAgreesUnderAnEmulator() throws Exception {
        Process table = new ProcessBuilder("qemu-aarch64", System.getProperty("test.crc32c")).start();
        try (OutputStream toTable = table.getOutputStream()) {
            toTable.write(input);
        }
        Bytes.assertSame(table.getInputStream().readAllBytes(), expected().array());
        assertThat(table.waitFor()).isZero();
    }
}
