package dev.boltmem.client.internal.os;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import java.io.IOException;

/** The calls that Java 17 lacks. None is variadic, since arm64 Macs pass those arguments differently. */
public final class Libc {
    static {
        Native.register(Libc.class, Platform.C_LIBRARY_NAME);
    }

    private Libc() {}

    static native int socket(int domain, int type, int protocol);

    static native int setsockopt(int socket, int level, int option, long[] value, int length);

    static native int connect(int socket, byte[] address, int length);

    static native long send(int socket, byte[] bytes, long count, int flags);

    static native long recvmsg(int socket, Pointer message, int flags);

    static native int poll(int[] descriptors, long count, int timeoutMs);

    static native int shutdown(int socket, int how);

    public static native int close(int descriptor);

    public static native long mmap(long address, long length, int protection, int flags, int descriptor, long offset);

    public static native int munmap(long address, long length);

    public static native String strerror(int errno);

    public static int errno() {
        return Native.getLastError();
    }

    static IOException lastFailure() {
        return new IOException(strerror(errno()));
    }
}
