package dev.boltmem.platform;

import dev.boltmem.common.Sizes;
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

    static String remedy(String name) {
        return switch (name) {
            case "EMFILE" ->
                ". The limit is " + Os.openFileLimit()
                        + " open files; raise it with `ulimit -n`, or LimitNOFILE under systemd";
            case "EFBIG" ->
                ". The limit on a file's size is " + Sizes.format(Os.fileSizeLimit())
                        + "; raise it with `ulimit -f unlimited`, or LimitFSIZE=infinity under systemd";
            default -> "";
        };
    }

    public int errno() {
        return errno;
    }

    /** Compares by name, such as {@code ETIMEDOUT}, as the numbers differ by platform. See process.c. */
    public boolean is(String errorName) {
        return name.equals(errorName);
    }
}
