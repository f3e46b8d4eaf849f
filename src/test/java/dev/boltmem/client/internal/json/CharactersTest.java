package dev.boltmem.client.internal.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class CharactersTest {
    private static final String EMOJI = Character.toString(0x1F600);

    @Test
    void textIsCutBetweenCharacters() {
        String text = "a" + EMOJI.repeat(3) + "z";
        assertThat(Characters.count(text)).isEqualTo(5);
        assertThat(Characters.first(text, 2)).isEqualTo("a" + EMOJI);
        assertThat(Characters.last(text, 2)).isEqualTo(EMOJI + "z");
        assertThat(Characters.first(text, 6)).isEqualTo(text);
        assertThat(Characters.last(text, 6)).isEqualTo(text);
    }

    @Test
    void anAnswerThatIsNoJsonIsQuotedInWholeCharacters() {
        assertThatThrownBy(() -> JsonText.read("x" + EMOJI.repeat(300))).hasMessageEndingWith("x" + EMOJI.repeat(199));
    }
}
