package dev.boltmem.doctor.probe;

import static dev.boltmem.doctor.probe.Steps.step;

import dev.boltmem.platform.ProbeDomain;
import dev.boltmem.platform.VerbsDevice;
import java.io.IOException;
import java.util.List;

/** A child process that loads the verbs library, reads its exports and lists its devices. It opens none. */
public final class LibraryProbe {
    public static final String LOAD = "load";
    public static final String DEVICES = "devices";
    public static final List<String> SYMBOLS = List.of(
            "ibv_reg_dmabuf_mr", "ibv_cmd_reg_dmabuf_mr", "ibv_reg_mr_iova", "ibv_reg_mr_iova2", "ibv_import_dm");

    private LibraryProbe() {}

    /** The argument is the library. */
    public static void main(String[] arguments) {
        Steps.probe(() -> {
            if (step(LOAD, () -> load(arguments[0]))) {
                SYMBOLS.forEach(symbol -> step(symbol, () -> findExport(symbol)));
                step(DEVICES, () -> String.join(" ", VerbsDevice.names()));
            }
        });
    }

    static String load(String library) throws IOException {
        VerbsDevice.loadLibrary(library);
        return library;
    }

    private static String findExport(String symbol) throws IOException {
        if (!ProbeDomain.libraryExports(symbol)) {
            throw new IOException("not exported");
        }
        return "exported";
    }
}
