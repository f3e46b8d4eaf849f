package dev.boltmem.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.BrokerUnreachableException;
import dev.boltmem.client.ConnectOptions;
import dev.boltmem.client.Programs;
import dev.boltmem.client.Region;
import dev.boltmem.client.RegionSpec;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TempFolders;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Every client against a broker that serves https through Spring's own settings. */
@TestInstance(PER_CLASS)
class TlsTest {
    private static final String TOKEN = "a-token-that-only-the-tests-use";

    private final Path folder = TempFolders.create();
    private final Path certificate = folder.resolve("certificate.pem");
    private final byte[] bytes = Bytes.random(3_000_001, 1);
    private TestBroker server;
    private String url;

    @BeforeAll
    void start() {
        Path key = folder.resolve("key.pem");
        Shell.run(("openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test"
                        + " -addext subjectAltName=IP:127.0.0.1 -keyout " + key + " -out " + certificate)
                .split(" "));
        server = TestBroker.start(
                "secure",
                "boltmem.token=" + TOKEN,
                "server.ssl.certificate=" + certificate,
                "server.ssl.certificate-private-key=" + key);
        url = "https://127.0.0.1:" + server.port();
    }

    @AfterAll
    void stop() {
        server.close();
        TempFolders.delete(folder);
    }

    @Test
    void theJavaClient() {
        ConnectOptions untrusting = ConnectOptions.defaults().url(url).token(TOKEN);
        ConnectOptions options = untrusting.caFile(certificate).local(false);
        try (Broker broker = Broker.connect(options)) {
            Region region = broker.create(RegionSpec.ofSize(bytes.length));
            region.write(0, bytes);
            Bytes.assertSame(region.read(0, bytes.length), bytes);
            region.seal();
            assertThatThrownBy(() -> region.write(0, bytes)).isInstanceOf(ApiException.RegionSealed.class);
        }
        assertThatThrownBy(() -> Broker.connect(untrusting)).isInstanceOf(BrokerUnreachableException.class);
        assertThatThrownBy(() -> Broker.connect(options.url(url.replace("127.0.0.1", "localhost"))))
                .isInstanceOf(BrokerUnreachableException.class)
                .hasMessageContaining("No name matching localhost");
    }

    @Test
    void thePythonClient() throws Exception {
        String python =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        Map<String, String> environment = Map.of(
                "PYTHONPATH",
                "clients/python/src",
                "BOLTMEM_URL",
                url,
                "BOLTMEM_TOKEN",
                TOKEN,
                "BOLTMEM_CA_FILE",
                certificate.toString());

        Programs.Result result = Programs.run(environment, python, "-c", """
                import boltmem, os
                content = os.urandom(3_000_001)
                with boltmem.connect(local=False) as broker:
                    region = broker.create(len(content))
                    region.write(content)
                    print(region.read() == content)
                del os.environ["BOLTMEM_CA_FILE"]
                boltmem.connect()
                """);

        assertThat(result.out()).isEqualTo("True\n");
        assertThat(result.expect(1).err()).contains("BrokerUnreachableError", "ca_file");
    }

    @Test
    void theCommandLine() throws IOException {
        Path in = Files.write(folder.resolve("in"), bytes);
        Path out = folder.resolve("out");

        trusting("put", in.toString(), "file").expect(0);
        trusting("get", "file", out.toString()).expect(0);

        Bytes.assertSame(Files.readAllBytes(out), bytes);
        assertThat(InProcess.run("ls", "--url", url).expect(3).err()).contains("certificate");
        assertThat(InProcess.run("ls", "--url", server.url()).err()).contains("TLS");
        assertThat(trusting("doctor", "--library", folder.resolve("none").toString())
                        .out())
                .contains("secure, version");
    }

    private Programs.Result trusting(String... words) {
        return InProcess.run(Stream.concat(
                        Stream.of(words),
                        Stream.of("--url", url, "--token", TOKEN, "--ca-file", certificate.toString()))
                .toArray(String[]::new));
    }
}
