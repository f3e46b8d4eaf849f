package dev.boltmem.doctor.probe;

import dev.boltmem.platform.RawMemory;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;

/** A page of random bytes, which cannot turn up anywhere by chance. */
final class Sample {
    static final int BYTES = 16 << 10;

    private final byte[] bytes = new byte[BYTES];

    private Sample() {}

    static Sample writeAt(long address) {
        Sample sample = new Sample();
        ThreadLocalRandom.current().nextBytes(sample.bytes);
        RawMemory.view(address, BYTES).put(sample.bytes);
        return sample;
    }

    boolean isAt(long address) {
        return RawMemory.view(address, BYTES).equals(ByteBuffer.wrap(bytes));
    }
}
