package dev.boltmem.doctor.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The graphics cards that sysfs marks as removable, which is how it marks whatever is behind Thunderbolt. */
public final class LinuxGpus {
    private static final Topic ALL = new Topic("gpus", "external GPUs");
    private static final String DISPLAY_CLASS = "0x03";

    private LinuxGpus() {}

    public static List<Finding> find(Path root) {
        Path bus = root.resolve("sys/bus/pci/devices");
        List<Path> cards;
        try (Stream<Path> devices = Files.list(bus)) {
            cards = devices.filter(device -> read(device, "class", "").startsWith(DISPLAY_CLASS))
                    .sorted()
                    .toList();
        } catch (IOException noBus) {
            return List.of(ALL.notMeasured(bus + " cannot be read"));
        }
        List<Finding> findings = new ArrayList<>();
        int number = 0;
        for (Path card : cards) {
            if (read(card, "removable", "").equals("removable")) {
                describe(++number, card, root, findings);
            }
        }
        return findings.isEmpty() ? List.of(ALL.info("none; built-in GPUs: " + cards.size())) : findings;
    }

    private static void describe(int number, Path card, Path root, List<Finding> findings) {
        Gpu gpu = Gpu.of(read(card, "vendor", ""), read(card, "device", ""));
        findings.add(new Topic("gpus." + number, "GPU " + number)
                .info("%s at %s; PCIe x%s at %s, of x%s at %s"
                        .formatted(
                                gpu.describe(model(gpu, root)),
                                card.getFileName(),
                                read(card, "current_link_width", "?"),
                                speed(card, "current_link_speed"),
                                read(card, "max_link_width", "?"),
                                speed(card, "max_link_speed"))));
        Topic driver = new Topic("gpus." + number + ".driver", "its driver");
        try {
            findings.add(
                    driver.ok(Files.readSymbolicLink(card.resolve("driver")).getFileName() + " is loaded"));
        } catch (IOException unbound) {
            findings.add(driver.info("none is loaded"));
        }
    }

    private static String speed(Path card, String file) {
        return read(card, file, "an unknown speed").replace(" PCIe", "");
    }

    /** In pci.ids a vendor's line starts with its id, and each of its devices' with a tab and theirs. */
    private static @Nullable String model(Gpu gpu, Path root) {
        String ids = read(root, "usr/share/misc/pci.ids", "") + "\n" + read(root, "usr/share/hwdata/pci.ids", "");
        String vendor = String.format(Locale.ROOT, "%04x  ", gpu.vendor());
        String device = String.format(Locale.ROOT, "\t%04x  ", gpu.device());
        return ids.lines()
                .dropWhile(line -> !line.startsWith(vendor))
                .skip(1)
                .takeWhile(line -> line.startsWith("\t") || line.startsWith("#"))
                .filter(line -> line.startsWith(device))
                .map(line -> line.substring(device.length()))
                .findFirst()
                .orElse(null);
    }

    private static String read(Path folder, String file, String otherwise) {
        try {
            return new String(Files.readAllBytes(folder.resolve(file)), UTF_8).strip();
        } catch (IOException absent) {
            return otherwise;
        }
    }
}
