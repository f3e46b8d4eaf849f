package dev.boltmem.gpu;

import dev.boltmem.platform.IoSurfaces;
import dev.boltmem.platform.MetalDevice;
import dev.boltmem.platform.Os;
import java.io.IOException;

/** Opens Metal and IOSurface, or fails with the cause and the remedy in a user's words. */
public final class AppleFrameworks {
    private AppleFrameworks() {}

    /** False on a machine where their absence is no fault. */
    public static boolean expected(String frameworkRoot) {
        return Os.isMac() || !frameworkRoot.isEmpty();
    }

    public static MetalDevice openMetal(String frameworkRoot) throws IOException {
        try {
            return MetalDevice.open(frameworkRoot);
        } catch (IOException failure) {
            throw explain(
                    "Metal",
                    frameworkRoot,
                    failure,
                    "Run the broker on the Mac itself, outside any virtual machine or sandbox, and restart it.");
        }
    }

    public static IoSurfaces openIoSurfaces(String frameworkRoot) throws IOException {
        try {
            return IoSurfaces.open(frameworkRoot);
        } catch (IOException failure) {
            throw explain("IOSurface", frameworkRoot, failure, "Run the broker outside any sandbox, and restart it.");
        }
    }

    private static IOException explain(String name, String frameworkRoot, IOException failure, String remedyOnMac) {
        if (!expected(frameworkRoot)) {
            return new IOException(
                    name + " is part of macOS, and this machine runs " + System.getProperty("os.name")
                            + ". To use it, run the broker on a Mac, outside Docker.",
                    failure);
        }
        String remedy = frameworkRoot.isEmpty() ? remedyOnMac : "Unset boltmem.gpu.framework-root, which is for tests.";
        return new IOException(name + " is not usable: " + failure.getMessage() + ". " + remedy, failure);
    }
}
