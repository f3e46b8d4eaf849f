package dev.boltmem.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SizesTest {
    @ParameterizedTest
    @CsvSource({
        "4096, 4096",
        "64MiB, 67108864",
        "64MB, 67108864",
        "64 mb, 67108864",
        "1.5GiB, 1610612736",
        "2k, 2048",
        "1TB, 1099511627776",
        "7B, 7"
    })
    void readsWhatPeopleWrite(String text, long bytes) {
        assertThat(Sizes.parse("size", text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "0 | at least 1 byte",
                "-1MiB | at least 1 byte",
                "1.1KiB | not a whole number",
                "1,5GiB | such as",
                "lots | such as",
                "99999999PiB | more than any machine"
            })
    void refusesTheRestWithTheCause(String text, String cause) {
        assertThatThrownBy(() -> Sizes.parse("size", text))
                .isInstanceOf(Problem.class)
                .hasMessageContaining(cause);
    }

    @Test
    void formatsInTheLargestUnit() {
        assertThat(Stream.of(5L, 16_384L, 1_610_612_736L).map(Sizes::format))
                .containsExactly("5 bytes", "16 KiB", "1.50 GiB");
    }
}
