package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HexFormat;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CacheKeysTest {
    private static final HexFormat HEX = HexFormat.of();

    /** The hashes come from Python's hashlib alone. The last two names sort one way in UTF-8, and the other in UTF-16. */
    @Test
    void givesTheKeysOfTheFormat() {
        CacheKeys chain = new CacheKeys(Map.of("weights", "abc", "layout", "ké", "～", "", "😀", "x"), 2);
        int[] tokens = {1, 258, 0, Integer.MAX_VALUE, 7};

        assertThat(HEX.formatHex(chain.identity))
                .isEqualTo("815d2375e9b1c81840e81436e41260d650c84f3c65257b4eae130ea7dbf76dc9");
        assertThat(chain.of(tokens, new byte[0]))
                .map(HEX::formatHex)
                .containsExactly(
                        "2263c52c712e47fd495086d11c1da8e1e889ce451aa3e24b259d48874368b2fd",
                        "a032a9042bdc4fabf28de13d70b5c58c75a4c77ce227b36ebc92f6124fb3e7ab");
        assertThat(chain.of(tokens, "tenant".getBytes(UTF_8)))
                .map(HEX::formatHex)
                .containsExactly(
                        "09ad9d3d5bcbd0e1e33ad2bba492813f1bb1c168ce636967ae71a6db0b63edcd",
                        "c45e19495a33c43cfc479c6dc39bcbb88476c56d56ab28b3892657843dfb2687");
        assertThat(chain.of(new int[1], new byte[0])).isEmpty();
    }

    @Test
    void refusesWhatHasNoKey() {
        assertThatThrownBy(() -> new CacheKeys(Map.of(), 0)).hasMessageContaining("chunkTokens");
        assertThatThrownBy(() -> new CacheKeys(Map.of("weights", "\ud83d"), 1))
                .hasMessageContainingAll("weights", "Unicode");
        assertThatThrownBy(() -> new CacheKeys(Map.of(), 1).of(new int[] {1, -1}, new byte[0]))
                .hasMessageContaining("Token 1 is -1");
    }
}
