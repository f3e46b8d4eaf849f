package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.common.Code;
import dev.boltmem.testing.Bytes;
import java.net.InetAddress;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BrokerTest extends ClientTestBase {
    @Test
    void reportsOnTheNode() {
        Region region = broker.create(RegionSpec.ofSize(1));

        assertThat(broker.node().text("node")).isEqualTo(HERE.node());
        assertThat(broker.holds())
                .singleElement()
                .satisfies(hold -> assertThat(hold.text("region")).isEqualTo(region.id()));
        assertThat(broker.peers().get(0).text("node")).isEqualTo(THERE.node());
        assertThat(broker.devices().texts("unavailable").get("verbs"))
                .isEqualTo(region.unavailable().get("verbs"))
                .isNotBlank();
        assertThat(broker.health().text("status")).isEqualTo("UP");
        assertThat(broker.metrics()).contains("boltmem_");
        region.close();
    }

    @Test
    void holdsNeverListsOneThatThisConnectionHasReleased() {
        try (Region region = broker.create(RegionSpec.ofSize(1))) {
            for (int i = 0; i < 300; i++) {
                broker.open(region.id()).close();
                assertThat(broker.holds()).hasSize(1);
            }
        }
    }

    @Test
    void connectionsReachTheBrokerWithFieldsThatItKnows() {
        ConnectionSpec spec =
                ConnectionSpec.of("::ffff:127.0.0.1", 17, 0).lid(0).mtu(1024).ttlSeconds(60);

        assertThatThrownBy(() -> broker.createConnection(spec)).isInstanceOf(ApiException.RequirementNotMet.class);
        assertThatThrownBy(() -> broker.deleteConnection("c_0")).isInstanceOf(ApiException.ConnectionNotFound.class);
    }

    @Test
    void eachOfTheBrokersCodesHasItsOwnException() {
        assertThat(Stream.of(Code.values())
                        .<Class<?>>map(code ->
                                ApiException.of(code.text(), code.status(), "").getClass()))
                .doesNotHaveDuplicates()
                .doesNotContain(ApiException.class);
        assertThat(ApiException.of("from_the_future", 418, "").code()).isEqualTo("from_the_future");
    }

    @Test
    void anOversizedRequestDoesNotCostTheConnectionItsHolds() {
        Region region = broker.create(RegionSpec.ofSize(1));

        assertThatThrownBy(() -> broker.create(RegionSpec.ofSize(1).label("big", "x".repeat(MIB))))
                .isInstanceOf(ApiException.LimitExceeded.class);

        assertThat(region.read(0, 1)).containsExactly(0);
    }

    @Test
    void explainsWhyItCannotConnect() {
        for (String url : List.of(
                "localhost:7470", "ftp://127.0.0.1", "http://127.0.0.1:99999", "http://me@127.0.0.1", "http://")) {
            assertThatThrownBy(() -> Broker.connect(url))
                    .as(url)
                    .isInstanceOf(ApiException.InvalidRequest.class)
                    .hasMessageContaining("URL");
        }
        assertThatThrownBy(() -> Broker.connect(options().token("a\r\nb"))).hasMessageContaining("line break");
        assertThatThrownBy(() -> Broker.connect(HERE.url() + "/elsewhere")).isInstanceOf(ApiException.NotFound.class);
        assertThatThrownBy(() -> Broker.connect(options().socket(THERE.socket())))
                .isInstanceOf(NotLocalException.class)
                .hasMessageContaining("another broker");
        assertThatThrownBy(() -> Broker.connect(options().socket(HERE.socket().resolveSibling("none"))))
                .isInstanceOf(NotLocalException.class);
        assertThatThrownBy(() -> remote.get("../node")).isInstanceOf(ApiException.InvalidRequest.class);
        assertThatThrownBy(() -> remote.create(RegionSpec.ofSize(1)).window())
                .isInstanceOf(NotLocalException.class)
                .hasMessageContaining("read() and write()");
    }

    @Test
    void speaksHttpsAndChecksTheCertificate(@TempDir Path folder) throws Exception {
        Path store = folder.resolve("keys.p12");
        char[] password = "password".toCharArray();
        Programs.run(
                        Map.of(),
                        Programs.jdkTool("keytool"),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-alias",
                        "broker",
                        "-dname",
                        "CN=broker",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        store.toString(),
                        "-storepass",
                        new String(password))
                .expect(0);
        KeyStore keys = KeyStore.getInstance(store.toFile(), password);
        Path authority = Files.writeString(
                folder.resolve("ca.pem"),
                "-----BEGIN CERTIFICATE-----\n"
                        + Base64.getMimeEncoder()
                                .encodeToString(keys.getCertificate("broker").getEncoded())
                        + "\n-----END CERTIFICATE-----\n");
        KeyManagerFactory identity = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        identity.init(keys, password);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(identity.getKeyManagers(), null, null);
        byte[] bytes = Bytes.random(MIB, 5);

        try (Relay proxy = new Relay(
                tls.getServerSocketFactory().createServerSocket(0, 50, InetAddress.getLoopbackAddress()),
                HERE.port())) {
            ConnectOptions secure =
                    options().url("https://127.0.0.1:" + proxy.port()).local(false);
            try (Broker trusting = Broker.connect(secure.caFile(authority))) {
                Region region = trusting.create(RegionSpec.ofSize(MIB));
                region.write(0, bytes);
                Bytes.assertSame(region.read(0, MIB), bytes);
            }
            assertThatThrownBy(() -> Broker.connect(secure))
                    .isInstanceOf(BrokerUnreachableException.class)
                    .hasMessageContaining("CA file");
            assertThatThrownBy(() -> Broker.connect(secure.caFile(authority).url("https://localhost:" + proxy.port())))
                    .hasMessageContaining("must name that host");
        }
    }

    @Test
    void javaAndPythonShareARegion() throws Exception {
        String python =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        Region region = broker.create(RegionSpec.ofShape("float32", 2, 3).name("both"));
        FloatBuffer values = region.window().asFloatBuffer().put(new float[] {1, 2, 3});

        Programs.run(Map.of("PYTHONPATH", "clients/python/src", "BOLTMEM_URL", HERE.url()), python, "-c", """
                import boltmem
                with boltmem.connect(local=True) as broker:
                    rows = broker.open("both").numpy()
                    rows[1] = rows[0] * 10
                """)
                .expect(0);

        assertThat(new float[] {values.get(3), values.get(4), values.get(5)}).containsExactly(10, 20, 30);
    }

    @Test
    void theManualsExamplesRun(@TempDir Path folder) throws Exception {
        Path source = Files.writeString(
                folder.resolve("Examples.java"), """
                import dev.boltmem.client.*;
                import java.nio.*;
                import java.nio.file.*;
                import java.time.*;
                import java.util.*;
                import java.util.concurrent.*;
                class Examples { public static void main(String[] arguments) {
                """ + String.join("", Programs.examples("java.md", "java")) + "}}");
        Checkpoints.writeSharded(folder.resolve("Llama-3.2-1B"), 10, 1);

        Programs.finish(Programs.command(
                                Map.of("BOLTMEM_URL", HERE.url()),
                                Programs.jdkTool("java"),
                                "-ea",
                                "-XX:TieredStopAtLevel=1",
                                "-cp",
                                System.getProperty("java.class.path"),
                                source.toString())
                        .directory(folder.toFile())
                        .start())
                .expect(0);

        assertThat(THERE.json("/regions/kv-42").get("sealed").asBoolean()).isTrue();
    }
}
