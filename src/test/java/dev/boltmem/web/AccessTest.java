package dev.boltmem.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AccessTest {
    /** Java's client does not let a test choose the Host header. */
    private static int statusWithHost(TestBroker broker, String host, String moreHeaders) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), broker.port())) {
            socket.getOutputStream()
                    .write(("GET /node HTTP/1.1\r\nHost: " + host + "\r\n" + moreHeaders + "\r\n").getBytes(UTF_8));
            return Integer.parseInt(new String(socket.getInputStream().readNBytes(12), UTF_8).substring(9));
        }
    }

    @Test
    void withoutATokenOnlyLocalProgramsAreServed() throws IOException {
        try (TestBroker broker = TestBroker.start("open")) {
            for (String host : List.of("localhost", "LOCALHOST:7470", "127.0.0.1:9", "[::1]:7470")) {
                assertThat(statusWithHost(broker, host, "")).as(host).isEqualTo(200);
            }
            for (String host : List.of("pages.example", "localhost.pages.example", "127.0.0.1.pages.example:7470")) {
                assertThat(statusWithHost(broker, host, "")).as(host).isEqualTo(403);
            }
            for (String origin : List.of("https://pages.example", "null", "http://localhost:1")) {
                assertThat(broker.post("/regions", "{'size': 1}", "Origin", origin)
                                .problem(403, "forbidden"))
                        .contains(origin);
            }
            assertThat(broker.json("/regions").get("regions")).isEmpty();
            broker.post("/regions", "{'size': 1}", "Origin", broker.url()).expect(201);
            onlyThreeActuatorEndpointsAreExposed(broker);
            usersTextReachesNoHeaderAndIsNoPage(broker);
        }
    }

    private static void onlyThreeActuatorEndpointsAreExposed(TestBroker broker) {
        assertThat(broker.json("/actuator").get("_links").propertyNames())
                .containsExactlyInAnyOrder("self", "health", "health-path", "info", "prometheus");
        for (String endpoint : List.of("env", "configprops", "heapdump", "threaddump", "loggers", "beans")) {
            broker.get("/actuator/" + endpoint).problem(404, "not_found");
        }
        assertThat(broker.json("/actuator/info").propertyNames()).containsExactly("build");
    }

    private static void usersTextReachesNoHeaderAndIsNoPage(TestBroker broker) {
        String text = "<b>\\r\\nX-Forged: 1";
        Reply made = broker.post("/regions", "{'name': 'kv', 'size': 3, 'labels': {'by': '" + text + "'}}");
        assertThat(made.expect(201).json().at("/labels/by").asString()).isEqualTo("<b>\r\nX-Forged: 1");
        broker.put("/regions/kv/data", "<b>".getBytes(UTF_8), "Content-Type", "text/html")
                .expect(204);
        Reply bytes = broker.get("/regions/kv/data", "Accept", "text/html").expect(200);
        broker.post("/regions/kv/fail", "{'reason': '" + text + "'}").expect(200);
        Reply failed = broker.get("/regions/kv/data", "Accept", "text/html").expect(410);
        for (Reply reply : List.of(made, bytes, failed, broker.get("/regions", "Accept", "text/html,*/*;q=0.8"))) {
            assertThat(reply.headers().map().toString()).doesNotContainIgnoringCase("forged", "html");
            assertThat(reply.header("X-Content-Type-Options")).isEqualTo("nosniff");
        }
    }

    @Test
    void withATokenAllButTheProbesAndThePagesFilesNeedIt(@TempDir Path folder) throws IOException {
        Path tokenFile = Files.writeString(folder.resolve("token"), "\uFEFFmain-token\r\n");
        try (TestBroker broker =
                TestBroker.start("locked", "boltmem.token-file=" + tokenFile, "boltmem.metrics-token=scrape")) {
            for (String probe : List.of("health", "health/liveness", "health/readiness")) {
                broker.get("/actuator/" + probe).expect(200);
            }
            for (String file : List.of("/", "/status/main.js", "/swagger-ui/swagger-ui-bundle.js")) {
                assertThat(broker.get(file).expect(200).header("Content-Security-Policy"))
                        .startsWith("default-src 'self'");
                broker.post(file, "{}").problem(401, "unauthorized");
                broker.send("QUERY", file, new byte[0]).problem(401, "unauthorized");
            }
            for (String path : List.of(
                    "/status/other.js",
                    "/slabs",
                    "/node",
                    "/actuator/prometheus",
                    "/actuator/info",
                    "/v3/api-docs",
                    "/v3/api-docs.yaml",
                    "/nothing")) {
                Reply refused = broker.get(path);
                refused.problem(401, "unauthorized");
                assertThat(refused.header("WWW-Authenticate")).isEqualTo("Bearer");
            }
            broker.get("/actuator/health/../../node").problem(400, "invalid_request");
            broker.get("/node", "Authorization", "Bearer main-toke").problem(401, "unauthorized");
            broker.get("/node", "Authorization", "Bearer scrape").problem(403, "forbidden");
            broker.get("/actuator/prometheus", "Authorization", "Bearer scrape").expect(200);
            broker.get("/actuator/prometheus", "Authorization", "bearer main-token")
                    .expect(200);
            broker.get("/regions/late?waitMs=20", "Authorization", "Bearer main-token")
                    .problem(404, "region_not_found");
            assertThat(statusWithHost(broker, "studio-1:7470", "Authorization: Bearer main-token\r\n"))
                    .isEqualTo(200);
        }
    }
}
