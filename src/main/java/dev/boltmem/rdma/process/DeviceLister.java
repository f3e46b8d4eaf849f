package dev.boltmem.rdma.process;

import dev.boltmem.common.Text;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.VerbsDevice;
import dev.boltmem.process.ChildJvm;
import java.io.IOException;

/** A child process that prints a verbs library's devices, a line each, so that the broker never loads the library. */
public final class DeviceLister {
    public static final String DEVICE = "device ";
    public static final String ERROR = "error ";

    private DeviceLister() {}

    /** Takes the library's name. */
    public static void main(String[] arguments) {
        Os.forbidCoreDumps();
        ChildJvm.onParentGone(() -> Os.exitNow(0));
        try {
            VerbsDevice.loadLibrary(arguments[0]);
            VerbsDevice.names().forEach(name -> System.out.println(DEVICE + name));
        } catch (IOException failure) {
            System.out.println(ERROR + Text.causeOf(failure).replace('\n', ' '));
        }
        System.out.flush();
        Os.exitNow(0);
    }
}
