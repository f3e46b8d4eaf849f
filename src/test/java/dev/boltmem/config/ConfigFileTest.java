package dev.boltmem.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.boltmem.common.Problem;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigFileTest {
    @TempDir
    Path folder;

    private String file(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), text).toString();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    boltmem:~  token:hunter2      | boltmem is a group of settings
                    server:~  port:\u00a07480     | server is a group of settings
                    boltmem:~  rdma:~  # off      | boltmem.rdma has no settings under it
                    boltmem:~  node: 010          | boltmem.node as a number
                    boltmem:~  token: 1234e567    | Put it in quotes
                    """)
    void yamlThatWouldBeMisreadIsRefusedWithItsPlace(String yaml, String cause) throws IOException {
        String setting = "spring.config.additional-location=file:" + file("slip.yml", yaml.replace('~', '\n'));
        assertThat(Problem.from(catchThrowable(
                                () -> TestBroker.start("a", setting).close()))
                        .detail())
                .contains(cause, "slip.yml")
                .doesNotContain("hunter2");
    }

    @Test
    void filesMayHaveAByteOrderMarkAndCrlf() throws IOException {
        String token = file("token", "\uFEFFsesame\r\n");
        String yaml = file("a.yml", "\uFEFFboltmem:\r\n  token-file: " + token + "\r\n");
        String properties = file("b.properties", "\uFEFFboltmem.tcp.streams=2\r\n");
        try (TestBroker broker =
                TestBroker.start("a", "spring.config.additional-location=file:" + yaml + ",file:" + properties)) {
            broker.get("/node").expect(401);
            broker.get("/node", "Authorization", "Bearer sesame").expect(200);
            assertThat(broker.inside().settings.tcpStreams()).isEqualTo(2);
        }
    }
}
