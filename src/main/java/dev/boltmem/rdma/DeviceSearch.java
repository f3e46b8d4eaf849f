package dev.boltmem.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.VerbsDevice;
import dev.boltmem.process.ChildJvm;
import dev.boltmem.rdma.process.DeviceLister;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the RDMA devices to use.
 *
 * @param trouble why there are none, or why a named one is missing
 * @param worthRepeating whether a later search could find more
 */
record DeviceSearch(List<String> devices, @Nullable String trouble, boolean worthRepeating) {
    private static final Path KERNEL_DEVICES = Path.of("/sys/class/infiniband");

    static DeviceSearch run(RdmaSettings settings) {
        String library = settings.link().library();
        if (!settings.enabled()) {
            return new DeviceSearch(List.of(), "RDMA is switched off by boltmem.rdma.enabled.", false);
        }
        if (!Os.isMac() && library.equals(VerbsDevice.platformLibrary()) && !kernelHasDevices()) {
            return none("This machine has no RDMA device: " + KERNEL_DEVICES + " is empty. " + remedy());
        }
        List<String> lines;
        try {
            lines = list(library, settings.startTimeoutMs());
        } catch (IOException failure) {
            // Processes that hang in the driver would pile up.
            String why = "The devices of " + library + " could not be listed: " + failure.getMessage() + ".";
            return new DeviceSearch(List.of(), why, false);
        }
        List<String> errors = after(DeviceLister.ERROR, lines);
        List<String> present = after(DeviceLister.DEVICE, lines);
        if (!errors.isEmpty() || present.isEmpty()) {
            return none((errors.isEmpty() ? library + " lists no device." : "Cannot use verbs: " + errors.get(0) + ".")
                    + " " + remedy());
        }
        return settings.devices().isEmpty()
                ? new DeviceSearch(present, null, true)
                : named(settings.devices(), present);
    }

    private static DeviceSearch named(List<String> wanted, List<String> present) {
        List<String> found = wanted.stream().filter(present::contains).toList();
        String missing = String.join(
                ", ", wanted.stream().filter(name -> !present.contains(name)).toList());
        String why =
                "boltmem.rdma.devices names " + missing + ", but there is only " + String.join(", ", present) + ".";
        return new DeviceSearch(found, missing.isEmpty() ? null : why, !missing.isEmpty());
    }

    private static String remedy() {
        return Os.isMac()
                ? "It needs macOS 26.2, Thunderbolt 5, and `rdma_ctl enable` in Recovery. Run `boltmem doctor`."
                : "It needs an RDMA card or Soft-RoCE, and rdma-core (ibverbs-providers). Run `boltmem doctor`.";
    }

    private static DeviceSearch none(String why) {
        return new DeviceSearch(List.of(), why, true);
    }

    private static boolean kernelHasDevices() {
        try (Stream<Path> devices = Files.list(KERNEL_DEVICES)) {
            return devices.findAny().isPresent();
        } catch (IOException absent) {
            return false;
        }
    }

    private static List<String> list(String library, long timeoutMs) throws IOException {
        Process lister = new ProcessBuilder(
                        ChildJvm.command(DeviceLister.class, List.of("-XX:TieredStopAtLevel=1"), List.of(library)))
                .redirectErrorStream(true)
                .start();
        try {
            if (!Threads.awaitEnd(lister.onExit(), timeoutMs)) {
                throw new IOException(
                        "it did not answer within " + timeoutMs + " ms, and the machine may need a reboot");
            }
            String output = new String(lister.getInputStream().readAllBytes(), UTF_8);
            if (lister.exitValue() != 0) {
                throw new IOException("the process ended with status " + lister.exitValue() + " " + Text.quote(output));
            }
            return output.lines().toList();
        } finally {
            lister.destroyForcibly();
        }
    }

    private static List<String> after(String prefix, List<String> lines) {
        return lines.stream()
                .filter(line -> line.startsWith(prefix))
                .map(line -> line.substring(prefix.length()))
                .toList();
    }
}
