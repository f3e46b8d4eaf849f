package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a real broker on Linux never sends. */
class FormatsTest {
    @Test
    void jsonSurvivesARoundTripInPrintableAscii() {
        JsonObject read = JsonReader.read(
                " {\"a\": [1, -2.5e3, null, true, {}], \"b\": \"\\u001b\\t\\/é\", \"c\": 9223372036854775807} ");

        assertThat(read.text("b")).isEqualTo("\033\t/é");
        assertThat(read.number("c")).isEqualTo(Long.MAX_VALUE);
        assertThat(read.toString()).matches("[ -~]+");
        assertThat(JsonReader.read(read.toString())).isEqualTo(read);
        assertThatThrownBy(() -> read.flag("b")).isInstanceOf(ProtocolException.class);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "[]",
                "<html>",
                "{\"a\":1",
                "{\"a\":1,}",
                "{\"a\" 1}",
                "{\"a\":\"\\x\"}",
                "{\"a\":[1 2]}",
                "{} {}"
            })
    void malformedJsonIsAProtocolError(String text) {
        assertThatThrownBy(() -> JsonReader.read(text)).isInstanceOf(ProtocolException.class);
    }

    @Test
    void aBodyIsReadInEachFramingAndACutOneIsAnError() throws IOException {
        HttpResponse chunked = response(
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nab\r\n1\r\nc\r\n0\r\nT: v\r\n\r\n");
        HttpResponse untilClose = response("HTTP/1.0 200 OK\r\n\r\nabc");

        assertThat(chunked.readAllBytes()).asString().isEqualTo("abc");
        assertThat(chunked.leavesConnectionReusable()).isTrue();
        assertThat(untilClose.readAllBytes()).asString().isEqualTo("abc");
        assertThat(untilClose.leavesConnectionReusable()).isFalse();
        assertThatThrownBy(response("HTTP/1.1 200\r\nContent-Length: 9\r\n\r\nabc")::readAllBytes)
                .isInstanceOf(EOFException.class);
        assertThatThrownBy(() -> response("SSH-2.0\r\n")).isInstanceOf(ProtocolException.class);
    }

    @Test
    void macOsHasItsOwnSocketLayouts() throws IOException {
        Abi mac = Abi.of("Mac OS X", "aarch64");
        byte[] rights = ByteBuffer.allocate(16)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(16)
                .putInt(0xffff)
                .putInt(1)
                .putInt(42)
                .array();

        assertThat(mac.descriptorIn(rights)).isEqualTo(42);
        assertThat(mac.descriptorIn(new byte[0])).isEqualTo(-1);
        assertThat(mac.address("/s")).hasSize(106).startsWith(106, 1, '/', 's', 0);
        assertThatThrownBy(() -> mac.address("x".repeat(104))).hasMessageContaining("103 bytes");
        assertThatThrownBy(() -> Abi.of("Windows 11", "amd64")).isInstanceOf(NotLocalException.class);
    }

    private static HttpResponse response(String text) throws IOException {
        return new HttpResponse(new ByteArrayInputStream(text.getBytes(UTF_8)));
    }
}
