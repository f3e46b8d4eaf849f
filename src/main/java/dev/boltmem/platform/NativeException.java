package dev.boltmem.platform;

import java.io.IOException;

/** A failed system or library call. */
public final class NativeException extends IOException {
    private final int errno;
    private final String name;

    NativeException(String call, int errno, String name, String text) {
        super(call + ": " + text + " (errno " + errno + ")" + remedy(name));
        this.errno = errno;
        this.name = name;
    }

    private static String remedy(String name) {
        return name.equals("EMFILE")
                ? ". The limit is " + Os.openFileLimit() + " open files; raise it with `ulimit -n`"
                : "";
    }

    public int errno() {
        return errno;
    }

    /** Compares by name, such as {@code ETIMEDOUT}, as the numbers differ by platform. See process.c. */
    public boolean is(String errorName) {
        return name.equals(errorName);
    }
}
