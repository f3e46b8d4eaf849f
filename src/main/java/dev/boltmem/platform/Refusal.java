package dev.boltmem.platform;

import com.sun.jna.Native;
import java.io.IOException;
import java.util.function.ToLongFunction;

/** The convention of the shim's Apple calls: they return 0 and write the reason. See apple.h. */
final class Refusal {
    private static final int REASON_BYTES = 1024;

    private Refusal() {}

    static long check(ToLongFunction<byte[]> call) throws IOException {
        byte[] why = new byte[REASON_BYTES];
        long result = call.applyAsLong(why);
        if (result == 0) {
            throw new IOException(Native.toString(why, "UTF-8"));
        }
        return result;
    }
}
