package dev.boltmem.doctor.check;

import static dev.boltmem.doctor.Machine.expect;
import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static dev.boltmem.doctor.report.Finding.Status.WARNING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.doctor.MacSamples;
import dev.boltmem.doctor.Machine;
import dev.boltmem.doctor.report.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExternalGpusTest {
    private static final String PROFILE = """
            {"SPDisplaysDataType": [
               {"sppci_model": "Apple M3 Ultra", "sppci_device_type": "spdisplays_gpu", "sppci_bus": "spdisplays_builtin"},
               {"sppci_model": "Radeon RX 560", "sppci_device_type": "spdisplays_egpu", "spdisplays_device-id": "0x67ef"}],
             "SPPCIDataType": [
               {"_name": "pci144d,a808", "sppci_device_type": "sppci_nvme", "sppci_vendor-id": "0x144d"},
               {"_name": "display", "sppci_device_type": "sppci_vgacontroller", "sppci_slot_name": "Thunderbolt@3,0,0",
                "sppci_vendor-id": "%s", "sppci_device-id": "%s", "sppci_driver_installed": "%s",
                "sppci_link-status": "Link up", "sppci_link-width": "x4", "sppci_link-speed": "16.0 GT/s"}]}
            """;

    private static final String EXTENSIONS = """
            1 extension(s)
            --- com.apple.system_extension.driver_extension
            enabled\tactive\tteamID\tbundleID (version)\tname\t[state]
            *\t*\tABCDE12345\torg.tinygrad.tinygpu.driver2 (1.0.0/3)\torg.tinygrad.tinygpu.driver2\t[%s]
            """;

    private Machine machine;

    @BeforeEach
    void buildMachine(@TempDir Path folder) throws IOException {
        machine = new Machine(folder);
    }

    @Test
    void aBlackwellCardOnAMacGetsItsLinkItsDriverAndTheKnownFailure() throws IOException {
        machine.tool("systemextensionsctl", "list", EXTENSIONS.formatted("activated enabled"));
        List<Finding> found = onMac(PROFILE.formatted("0x10de", "0x2bb3", "Yes"));

        assertThat(found).hasSize(3);
        expect(found.get(0), INFO, "NVIDIA Blackwell GPU (10de:2bb3)", "Thunderbolt@3,0,0", "x4 at 16.0 GT/s");
        expect(found.get(1), OK, "TinyGPU is loaded");
        assertThat(expect(found.get(2), NOT_MEASURED).published()).contains("RPC call 4097 failed with result 101");
    }

    @Test
    void otherCardsAreNotToldOfThatFailure() throws IOException {
        machine.tool("systemextensionsctl", "list", EXTENSIONS.formatted("activated waiting for user"));
        List<Finding> ada = onMac(PROFILE.formatted("0x10de", "0x2684", "No"));
        assertThat(ada).hasSize(2);
        expect(ada.get(1), WARNING, "not enabled", "no driver is attached", "Driver Extensions");

        machine.tool("systemextensionsctl", "list", "0 extension(s)\n");
        List<Finding> radeon = onMac(PROFILE.formatted("0x1002", "0x67ef", "Yes"));
        assertThat(radeon).hasSize(2);
        expect(radeon.get(0), INFO, "Radeon RX 560 (1002:67ef)");
        expect(radeon.get(1), INFO, "TinyGPU is not installed, and a driver is attached");
    }

    @Test
    void anEmptyBusIsToldFromAnUnreadableOne() throws IOException {
        expect(onMac("{\"SPPCIDataType\": []}").get(0), INFO, "none");
        expect(onMac("{}").get(0), NOT_MEASURED, "no SPPCIDataType");
        expect(onMac("PCI:").get(0), NOT_MEASURED, "no JSON");
        expect(LinuxGpus.find(machine.folder()).get(0), NOT_MEASURED, "cannot be read");
    }

    @Test
    void onLinuxOnlyRemovableDisplayDevicesCount() throws IOException {
        pciDevice("0000:00:02.0", "0x030000", "fixed");
        pciDevice("0000:05:00.1", "0x040300", "removable");
        expect(LinuxGpus.find(machine.folder()).get(0), INFO, "none; built-in GPUs: 1");

        Path card = pciDevice("0000:05:00.0", "0x030000", "removable");
        expect(LinuxGpus.find(machine.folder()).get(1), INFO, "none is loaded");

        Files.createSymbolicLink(card.resolve("driver"), Path.of("../../../bus/pci/drivers/nvidia"));
        machine.write(
                "usr/share/misc/pci.ids",
                "1002  AMD\n\t2b85  Another card\n10de  NVIDIA\n# a comment\n\t2b85  GB202 [GeForce RTX 5090]\n");
        List<Finding> found = LinuxGpus.find(machine.folder());
        assertThat(found).hasSize(2);
        expect(found.get(0), INFO, "GB202 [GeForce RTX 5090] (10de:2b85) at 0000:05:00.0", "x4 at 16.0 GT/s, of x16");
        expect(found.get(1), OK, "nvidia is loaded");
    }

    private List<Finding> onMac(String profile) throws IOException {
        machine.tool("system_profiler", MacSamples.PROFILER_ARGUMENTS, profile);
        return MacGpus.find(machine.tools());
    }

    private Path pciDevice(String address, String deviceClass, String removable) throws IOException {
        String folder = "sys/bus/pci/devices/" + address + "/";
        machine.write(folder + "class", deviceClass + "\n");
        machine.write(folder + "removable", removable + "\n");
        machine.write(folder + "vendor", "0x10de\n");
        machine.write(folder + "device", "0x2b85\n");
        machine.write(folder + "current_link_width", "4\n");
        machine.write(folder + "current_link_speed", "16.0 GT/s PCIe\n");
        machine.write(folder + "max_link_width", "16\n");
        return machine.write(folder + "max_link_speed", "32.0 GT/s PCIe\n").getParent();
    }
}
