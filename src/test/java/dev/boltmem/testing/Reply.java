package dev.boltmem.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** An HTTP response. */
@SuppressWarnings("ArrayRecordComponent")
public record Reply(int status, byte[] bytes, java.net.http.HttpHeaders headers) {
    public String text() {
        return new String(bytes, UTF_8);
    }

    public JsonNode json() {
        return JsonMapper.shared().readTree(bytes);
    }

    public String header(String name) {
        return headers.firstValue(name).orElse(null);
    }

    public Reply expect(int expected) {
        assertThat(status)
                .as(() -> new String(bytes, 0, Math.min(bytes.length, 2000), UTF_8))
                .isEqualTo(expected);
        return this;
    }

    /** Checks the whole form of an error, and returns its detail. */
    public String problem(int expectedStatus, String code) {
        expect(expectedStatus);
        assertThat(header("Content-Type")).startsWith("application/problem+json");
        assertThat(json().path("code").asString()).as(text()).isEqualTo(code);
        assertThat(json().path("status").asInt()).isEqualTo(expectedStatus);
        return json().path("detail").asString();
    }
}
