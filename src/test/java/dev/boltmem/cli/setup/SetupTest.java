package dev.boltmem.cli.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.common.Sizes;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SetupTest {
    private static final JoinCode CODE = new JoinCode("ab".repeat(32), List.of("10.0.0.1", "192.168.1.7"));

    @Test
    void aCodeSurvivesMailAndChat() {
        String text = CODE.text();
        String pasted = "\uFEFFPaste this: “" + text.substring(0, 40) + "\r\n \u00a0" + text.substring(40) + "”.\r\n";
        assertThat(JoinCode.parse(pasted)).isEqualTo(CODE);
        JoinCode alone = new JoinCode(CODE.secret(), List.of());
        assertThat(JoinCode.parse(alone.text())).isEqualTo(alone);
    }

    @Test
    void aDamagedCodeIsRefused() {
        String text = CODE.text();
        assertThatThrownBy(() -> JoinCode.parse(text.substring(0, 60))).hasMessageContaining("cut short");
        assertThatThrownBy(() -> JoinCode.parse(text.substring(0, 20) + text.substring(21)))
                .hasMessageContaining("wrong or missing character");
        assertThatThrownBy(() -> JoinCode.parse("hunter2")).hasMessageContaining("not a join code");
    }

    @ParameterizedTest
    @CsvSource({"8, 2", "16, 8", "24, 16", "64, 48", "512, 384"})
    void theCapacityLeavesRoomForTheSystem(long totalGib, long capacityGib) {
        assertThat(SetupCommand.capacityFor(totalGib * Sizes.GIB)).isEqualTo(capacityGib * Sizes.GIB);
    }
}
