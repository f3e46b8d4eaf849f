package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.SplittableRandom;

public final class Bytes {
    private Bytes() {}

    public static byte[] random(int size, long seed) {
        byte[] bytes = new byte[size];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    /** Names the first difference, and prints no megabytes. */
    public static void assertSame(byte[] actual, byte[] expected) {
        assertThat(Arrays.mismatch(actual, expected))
                .as("offset of the first wrong byte, of %d", expected.length)
                .isEqualTo(-1);
    }
}
