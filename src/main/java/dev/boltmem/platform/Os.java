package dev.boltmem.platform;

import java.nio.file.Path;

/** The operating system, and this process's standing in it. */
public final class Os {
    static {
        Shim.bind(Os.class);
    }

    private Os() {}

    public static boolean isMac() {
        return com.sun.jna.Platform.isMac();
    }

    /** Unlike Java's, this never waits for DNS. */
    public static String hostName() {
        return bm_host_name();
    }

    public static long userId() {
        return bm_user_id();
    }

    /** In bytes; {@link Long#MAX_VALUE} if there is none. */
    public static long memlockLimit() {
        return bm_memlock_limit();
    }

    /** Whether macOS asks programs to free memory. It is always false elsewhere. */
    static boolean isMemoryUnderPressure() {
        return bm_memory_under_pressure() != 0;
    }

    /** What all processes together may wire on macOS, in bytes; {@link Long#MAX_VALUE} elsewhere. */
    public static long wiredLimit() {
        return bm_wired_limit();
    }

    /** How much more of {@link #wiredLimit} is free. */
    public static long wirableBytes() {
        return bm_wired_limit() - bm_wired_bytes();
    }

    /** In bytes. Linux counts a slab as a file. */
    static long fileSizeLimit() {
        return bm_file_size_limit();
    }

    public static long openFileLimit() {
        return bm_open_file_limit();
    }

    public static void forbidCoreDumps() {
        bm_forbid_core_dumps();
    }

    /** Afterwards no signal to the parent's terminal or process group reaches this process. */
    public static void startNewSession() throws NativeException {
        Shim.check(bm_new_session(), "leaving the process group");
    }

    /** Swaps two names in one step. */
    public static void exchange(Path one, Path other) throws NativeException {
        Shim.check(bm_exchange(one.toString(), other.toString()), "swapping two folders");
    }

    /** Lets another thread run, if one is waiting for this processor. It does nothing on macOS, where it could sleep. */
    public static void yieldProcessor() {
        bm_yield();
    }

    /** Ends the process without running any library's exit handlers. */
    public static void exitNow(int status) {
        bm_exit_now(status);
    }

    private static native String bm_host_name();

    private static native long bm_user_id();

    private static native long bm_memlock_limit();

    private static native long bm_wired_limit();

    private static native long bm_wired_bytes();

    private static native int bm_memory_under_pressure();

    private static native long bm_file_size_limit();

    private static native long bm_open_file_limit();

    private static native void bm_forbid_core_dumps();

    private static native int bm_new_session();

    private static native int bm_exchange(String one, String other);

    private static native void bm_yield();

    private static native void bm_exit_now(int status);
}
