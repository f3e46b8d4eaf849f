package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.client.internal.http.HttpResponse;
import dev.boltmem.client.internal.json.JsonText;
import dev.boltmem.client.internal.os.Abi;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a real broker on Linux never sends. */
class FormatsTest {
    @Test
    void jsonSurvivesARoundTripInPrintableAscii() {
        JsonObject read = JsonText.read(
                " {\"a\": [1, -2.5e3, null, true, {}], \"b\": \"\\u001b\\t\\/é\177\", \"c\": 9223372036854775807} ");

        assertThat(read.text("b")).isEqualTo("\033\t/é\177");
        assertThat(read.number("c")).isEqualTo(Long.MAX_VALUE);
        assertThat(read.toString()).matches("[ -~]+");
        assertThat(JsonText.read(read.toString())).isEqualTo(read);
        assertThatThrownBy(() -> read.flag("b")).isInstanceOf(ProtocolException.class);
    }

    @Test
    void aManifestHasOnlyTheEscapesThatJsonNeedsAndNamesOfAnyLength() {
        String name = "n".repeat(100_000);
        JsonObject written = JsonObject.EMPTY.with(name, "\"\\ué\b\t\n\f\r\037/\177\u2028😀");

        byte[] bytes = JsonText.utf8(written);

        assertThat(bytes)
                .asString(UTF_8)
                .isEqualTo("{\"" + name + "\":\"\\\"\\\\ué\\b\\t\\n\\f\\r\\u001f/\177\u2028😀\"}");
        assertThat(JsonText.readStrictly(bytes)).isEqualTo(written);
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
        assertThatThrownBy(() -> JsonText.read(text)).isInstanceOf(ProtocolException.class);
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
    }

    @Test
    void aServerThatDoesNotSpeakHttpIsAProtocolError() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            var connecting =
                    CompletableFuture.runAsync(() -> Broker.connect("http://127.0.0.1:" + server.getLocalPort()));
            server.setSoTimeout(60_000);
            try (Socket accepted = server.accept()) {
                accepted.getOutputStream().write("SSH-2.0\r\n".getBytes(UTF_8));

                assertThatThrownBy(connecting::join)
                        .cause()
                        .isInstanceOf(ProtocolException.class)
                        .hasMessageContaining("SSH-2.0");
            }
        }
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
        assertThatThrownBy(() -> Abi.of("Windows 11", "amd64"))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("not Windows 11 on amd64");
    }

    private static HttpResponse response(String text) throws IOException {
        return new HttpResponse(new ByteArrayInputStream(text.getBytes(UTF_8)));
    }
}
