package dev.boltmem.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.doctor.Machine;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MachineNameTest {
    @Test
    void aMacsOwnNameComesBeforeTheOneFromDhcp(@TempDir Path folder) throws IOException {
        Machine machine = new Machine(folder);
        assertThat(MachineName.find(machine.tools(), "box.local")).isEqualTo("box");
        machine.tool("scutil", "--get LocalHostName", "Studio-2\n");
        assertThat(MachineName.find(machine.tools(), "dhcp-17.example.net")).isEqualTo("Studio-2");
        machine.script("scutil", "echo 'LocalHostName: not set' >&2; exit 1");
        assertThat(MachineName.find(machine.tools(), "()")).isEqualTo("localhost");
    }
}
