package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Simulated Macs and their cables. Closing it fails the test if any of Apple's rules was broken. */
public final class Fabric implements AutoCloseable {
    private final Path folder = TempFolders.create();
    private final List<SimulatedMac> macs = new ArrayList<>();

    public SimulatedMac mac(String node, String... configuration) throws IOException {
        SimulatedMac mac = new SimulatedMac(
                node,
                folder.resolve(node + macs.size()),
                Files.createDirectories(folder.resolve("fabric")),
                configuration);
        macs.add(mac);
        return mac;
    }

    public void unplug(String cable) {
        TempFolders.write(folder.resolve("fabric/cable-" + cable), "unplugged");
    }

    public void plug(String cable) {
        TempFolders.write(folder.resolve("fabric/cable-" + cable), "plugged");
    }

    @Override
    public void close() {
        macs.forEach(SimulatedMac::stop);
        String violations = macs.stream().map(SimulatedMac::violations).collect(Collectors.joining());
        TempFolders.delete(folder);
        assertThat(violations).as("broken rules").isEmpty();
    }
}
