package dev.boltmem.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a broker's process really prints. */
class LogsTest {
    @Test
    void theMostDetailedLogHasNoSecretAndNoForgedLine() throws IOException {
        try (TestBroker broker = TestBroker.startProcess(
                "chatty",
                "boltmem.token=hunter2-main",
                "boltmem.metrics-token=hunter2-scrape",
                "logging.level.root=trace",
                "logging.level.org.apache=trace",
                "logging.level.org.springframework=trace")) {
            String[] token = {"Authorization", "Bearer hunter2-main"};
            String text = "\\u001b[2J\\u202e\\nforged";
            broker.post("/regions", "{'name': 'kv', 'size': 1, 'labels': {'by': '" + text + "'}}", token)
                    .expect(201);
            broker.post("/regions/kv/fail", "{'reason': '" + text + "'}", token).expect(200);
            broker.get("/regions/kv/data", token).expect(410);
            broker.put("/regions/none/data", "\033[2J\nforged".getBytes(UTF_8), token)
                    .expect(404);
            broker.get("/actuator/prometheus", "Authorization", "bearer hunter2-scrape")
                    .expect(200);
            broker.get("/node", "Authorization", "Bearer hunter2-wrong").expect(401);
            broker.get("/node", "Authorization", "hunter2-main").expect(401);
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), broker.port())) {
                // A token read from a file with Windows line ends.
                socket.getOutputStream()
                        .write("GET /node HTTP/1.1\r\nAuthorization: Bearer hunter2-main\r\r\n\r\n".getBytes(UTF_8));
                assertThat(new String(socket.getInputStream().readNBytes(12), UTF_8))
                        .endsWith("400");
            }

            String log = broker.log();
            assertThat(log.lines().filter(line -> line.contains("hunter2") || line.contains(TestBroker.SECRET)))
                    .isEmpty();
            assertThat(log.lines().filter(line -> line.startsWith("forged") || line.matches(".*[\\e\\u202e].*")))
                    .isEmpty();
            assertThat(log.contains("Bearer [hidden]") && log.contains("\\u000aforged"))
                    .as("the requests were logged")
                    .isTrue();
        }
    }

    @Test
    void aMistakeInYamlIsPlacedButNotQuoted(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("broker.yml"), "boltmem:\n  token: @hunter2\n");
        Process process =
                TestBroker.launch("refused", folder, "spring.config.additional-location=" + file, "debug=true");
        try {
            Eventually.holds(() -> assertThat(process.isAlive()).isFalse());
        } finally {
            process.destroyForcibly();
        }
        assertThat(process.exitValue()).isOne();
        assertThat(Files.readString(folder.resolve("log")))
                .contains("not valid YAML at line 2, column 10")
                .doesNotContain("hunter2", TestBroker.SECRET);
    }
}
