package dev.boltmem.platform;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Map;

/** Loads the C shim from the jar, and binds classes' native methods to it. */
final class Shim {
    private static final NativeLibrary LIBRARY = load();

    static {
        bind(Shim.class);
    }

    private Shim() {}

    static void bind(Class<?> nativeMethods) {
        Native.register(nativeMethods, LIBRARY);
    }

    /** Returns a shim call's result, or throws the errno that a negative one stands for. */
    static long check(long result, String call) throws NativeException {
        if (result < 0) {
            throw failure(result, call);
        }
        return result;
    }

    static int check(int result, String call) throws NativeException {
        return (int) check((long) result, call);
    }

    static NativeException failure(long result, String call) {
        int errno = (int) -result;
        return new NativeException(call, errno, bm_error_name(errno), bm_error_text(errno));
    }

    private static NativeLibrary load() {
        String resource = "/" + com.sun.jna.Platform.RESOURCE_PREFIX + "/" + System.mapLibraryName("boltmem");
        if (Shim.class.getResource(resource) == null) {
            throw new IllegalStateException("This jar was built for another platform: it lacks " + resource
                    + ". Run `make build` on this machine.");
        }
        try {
            File file = Native.extractFromResourcePath(resource, Shim.class.getClassLoader());
            NativeLibrary library = NativeLibrary.getInstance(
                    file.getAbsolutePath(), Map.of(com.sun.jna.Library.OPTION_STRING_ENCODING, "UTF-8"));
            if (file.getName().startsWith("jna")) {
                // A copy taken from the jar. Deleted now, it cannot outlive a killed process.
                Files.deleteIfExists(file.toPath());
            }
            return library;
        } catch (IOException failure) {
            throw new UncheckedIOException("Cannot unpack the shim; set -Djna.tmpdir to a writable folder", failure);
        }
    }

    private static native String bm_error_name(int errno);

    private static native String bm_error_text(int errno);
}
