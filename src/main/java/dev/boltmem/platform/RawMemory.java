package dev.boltmem.platform;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;

/** Reads and writes by address. The caller checks bounds and keeps the memory mapped. */
public final class RawMemory {
    static {
        Shim.bind(RawMemory.class);
    }

    private RawMemory() {}

    public static void zero(long address, long size) {
        bm_zero(address, size);
    }

    /** The two ranges may overlap. */
    public static void move(long to, long from, long size) {
        bm_move(to, from, size);
    }

    public static ByteBuffer view(long address, int size) {
        return new Pointer(address).getByteBuffer(0, size);
    }

    /** Good for as long as the buffer is reachable. */
    public static long addressOf(ByteBuffer direct) {
        return Pointer.nativeValue(Native.getDirectBufferPointer(direct));
    }

    private static native void bm_zero(long address, long size);

    private static native void bm_move(long to, long from, long size);
}
