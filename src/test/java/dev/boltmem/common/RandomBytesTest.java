package dev.boltmem.common;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RandomBytesTest {
    private static final int SIZE = 200_003;

    private final RandomBytes bytes = new RandomBytes(SIZE);

    @Test
    void findsTheFirstWrongMissingOrExtraByteHoweverTheBytesAreCut() throws IOException {
        byte[] sent = bytes.open().readAllBytes();
        assertThat(sent).hasSize(SIZE).isNotEqualTo(new RandomBytes(SIZE).open().readAllBytes());
        assertThat(firstDifference(sent)).isEmpty();
        assertThat(firstDifference(Arrays.copyOf(sent, SIZE - 1))).contains(SIZE - 1L);
        assertThat(firstDifference(Arrays.copyOf(sent, SIZE + 1))).contains((long) SIZE);
        sent[131_073] ^= 1;
        sent[150_000] ^= 1;
        assertThat(firstDifference(sent)).contains(131_073L);
    }

    private Optional<Long> firstDifference(byte[] received) {
        RandomBytes.Comparison comparison = bytes.compare();
        for (int at = 0; at < received.length; at += 9973) {
            comparison.write(received, at, Math.min(received.length - at, 9973));
        }
        return comparison.firstDifference();
    }
}
