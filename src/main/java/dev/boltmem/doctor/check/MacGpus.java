package dev.boltmem.doctor.check;

import dev.boltmem.common.Json;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** The graphics cards on a Mac's PCI bus. Apple's own GPU is not on it. */
public final class MacGpus {
    private static final Topic ALL = new Topic("gpus", "external GPUs");

    private MacGpus() {}

    public static List<Finding> find(Tools tools) {
        JsonNode profile;
        try {
            profile =
                    Json.MAPPER.readTree(tools.run("system_profiler", "-json", "SPPCIDataType", "SPDisplaysDataType"));
        } catch (IOException failure) {
            return List.of(ALL.notMeasured(Text.causeOf(failure)));
        } catch (JacksonException malformed) {
            return List.of(ALL.notMeasured("system_profiler printed no JSON: " + malformed.getOriginalMessage()));
        }
        if (!profile.has("SPPCIDataType")) {
            return List.of(ALL.notMeasured("system_profiler printed no SPPCIDataType"));
        }
        List<Finding> findings = new ArrayList<>();
        int number = 0;
        for (JsonNode card : profile.path("SPPCIDataType").findParents("sppci_vendor-id")) {
            if (text(card, "sppci_device_type", "").matches("(?i).*(vga|display|3d|gpu).*")) {
                describe(++number, card, profile, tools, findings);
            }
        }
        return findings.isEmpty() ? List.of(ALL.info("none on the PCI bus")) : findings;
    }

    private static void describe(int number, JsonNode card, JsonNode profile, Tools tools, List<Finding> findings) {
        String id = "gpus." + number;
        Gpu gpu = Gpu.of(text(card, "sppci_vendor-id", ""), text(card, "sppci_device-id", ""));
        findings.add(new Topic(id, "GPU " + number)
                .info("%s in slot %s; PCIe %s at %s; %s"
                        .formatted(
                                gpu.describe(model(card, profile)),
                                text(card, "sppci_slot_name", "unknown"),
                                text(card, "sppci_link-width", "of unknown width"),
                                text(card, "sppci_link-speed", "an unknown speed"),
                                text(card, "sppci_link-status", "link state unknown"))));
        findings.add(driver(new Topic(id + ".driver", "its driver"), card, tools));
        if (gpu.isBlackwell()) {
            findings.add(new Topic(id + ".firmware", "its firmware")
                    .as(
                            Finding.Status.NOT_MEASURED,
                            "doctor does not start the card",
                            "if it fails that way, see tinygrad issue 15843 and pull request 15563")
                    .beside("under TinyGPU, a Blackwell card's GSP firmware has failed with \"RPC call 4097 failed"
                            + " with result 101\" and \"FBFLCN UNRECOGNIZED_CLIENT\"; others have since started one"));
        }
    }

    private static @Nullable String model(JsonNode card, JsonNode profile) {
        String device = text(card, "sppci_device-id", "none");
        for (JsonNode display : profile.path("SPDisplaysDataType")) {
            if (device.equalsIgnoreCase(text(display, "spdisplays_device-id", "")) && display.has("sppci_model")) {
                return text(display, "sppci_model", "");
            }
        }
        return null;
    }

    private static Finding driver(Topic topic, JsonNode card, Tools tools) {
        boolean attached = text(card, "sppci_driver_installed", "").matches("(?i)yes|affirmative.*");
        String attachment = attached ? "a driver is attached to the card" : "no driver is attached to the card";
        List<String> tinyGpu;
        try {
            tinyGpu = tools.run("systemextensionsctl", "list")
                    .lines()
                    .filter(line -> line.contains("tinygpu") && !line.contains("[terminated"))
                    .toList();
        } catch (IOException failure) {
            return topic.notMeasured(attachment + "; whether TinyGPU is loaded is unknown: " + failure.getMessage());
        }
        if (tinyGpu.isEmpty()) {
            return topic.info("TinyGPU is not installed, and " + attachment);
        }
        if (tinyGpu.stream().noneMatch(line -> line.contains("[activated enabled]"))) {
            return topic.warning(
                    "TinyGPU is installed but not enabled, and " + attachment,
                    "allow it under System Settings > General > Login Items & Extensions > Driver Extensions");
        }
        return attached
                ? topic.ok("TinyGPU is loaded, and " + attachment)
                : topic.info("TinyGPU is loaded, but " + attachment);
    }

    private static String text(JsonNode node, String field, String otherwise) {
        return node.path(field).stringValueOpt().orElse(otherwise);
    }
}
