package dev.boltmem.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.RawHttp;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Requests as they come off the wire: slow, in chunks, cut short or malformed. */
@TestInstance(PER_CLASS)
class HttpInputTest {
    /** More than Tomcat has threads, unless it is told otherwise. */
    private static final int SLOW_CLIENTS = 300;

    private static final String CHUNKED = "Transfer-Encoding: chunked";

    private final TestBroker broker = TestBroker.start("solo", "boltmem.peer-address=::1");
    private final List<RawHttp> connections = new ArrayList<>();

    @AfterEach
    void nothingIsLeftOpen() throws IOException {
        for (RawHttp connection : connections) {
            connection.close();
        }
        connections.clear();
        awaitOpenRequests(0);
        broker.emptyOut();
    }

    @AfterAll
    void stop() {
        broker.close();
    }

    private RawHttp begin(String call, String... headers) throws IOException {
        connections.add(RawHttp.begin(broker, call, headers));
        return connections.get(connections.size() - 1);
    }

    private void awaitOpenRequests(int count) {
        Eventually.holds(
                () -> assertThat(broker.metric("boltmem_requests_open")).isEqualTo(count));
    }

    private static String chunk(String text) {
        return Integer.toHexString(text.length()) + "\r\n" + text + "\r\n";
    }

    @Test
    void slowBodiesStarveNobodyAndAreAllServed() throws IOException {
        for (int i = 0; i < SLOW_CLIENTS; i++) {
            begin("POST /regions", "Content-Length: 11").send("{");
        }
        broker.get("/actuator/health").expect(200);
        broker.create("source", 5);
        broker.post("/transfers/?waitMs=60000", "{'source': {'region': 'source'}, 'destination': {'create': true}}")
                .expect(200);
        for (RawHttp slow : connections) {
            slow.send("\"size\": 7}").reply().expect(201);
        }
    }

    @Test
    void refusedSlowSendersStarveNobody() throws IOException {
        for (int i = 0; i < SLOW_CLIENTS; i++) {
            begin("PUT /regions/none/data", "Content-Length: 2").reply().problem(404, "region_not_found");
            begin("GET /node", "Content-Length: 2").reply().expect(200);
        }
        broker.get("/actuator/health").expect(200);
    }

    @Test
    void aClientThatSendsAllBeforeItReadsSeesItsRefusal() throws IOException {
        broker.create("small", 1);
        String body = "x".repeat(20_000_000);
        begin("PUT /regions/small/data", "Content-Length: " + body.length())
                .send(body)
                .reply()
                .problem(416, "out_of_range");
        begin("PUT /regions/small/data", CHUNKED)
                .send(chunk(body) + chunk(""))
                .reply()
                .problem(416, "out_of_range");
        assertThat(broker.read("small")).containsExactly(0);
    }

    @Test
    void aJsonBodyMayComeInAnyFraming() throws IOException {
        RawHttp asking = begin("POST /regions/", "Content-Length: 16", "Expect: 100-continue");
        asking.reply().expect(100);
        assertThat(sizeOf(asking.send("{\"size\": \"4096\"}"))).isEqualTo(4096);
        assertThat(sizeOf(begin("POST /regions", CHUNKED)
                        .send(chunk("{\"size\":" + " ".repeat(99_000)) + chunk("\"64 kb\"}") + chunk(""))))
                .isEqualTo(65_536);

        String tooLong = " ".repeat(9_000_000);
        begin("POST /regions", CHUNKED).send(chunk(tooLong) + chunk("")).reply().problem(413, "limit_exceeded");
        begin("POST /regions", "Content-Length: 9000000").send(tooLong).reply().problem(413, "limit_exceeded");
        begin("POST /transfers", "Content-Length: 99000000", "Expect: 100-continue")
                .reply()
                .problem(413, "limit_exceeded");
        assertThat(broker.json("/regions").get("regions")).hasSize(2);
    }

    private static long sizeOf(RawHttp create) throws IOException {
        return create.reply().expect(201).json().get("size").asLong();
    }

    @Test
    void aBodyThatBreaksOffIsNotActedOn() throws IOException {
        RawHttp cut = begin("POST /regions", "Content-Length: 99").send("{\"size\": 1}");
        cut.stopSending();
        assertThat(cut.reply().problem(400, "invalid_request")).contains("broke off after 11 bytes");
        assertThat(broker.json("/regions").get("regions")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
                    GET /regions/my region     ; Accept: text/html       ; 400; invalid_request   ; Invalid character
                    GET /regions?label=a={b}   ; Accept: */*             ; 400; invalid_request   ; request target
                    GET /regions/a%2Fb         ; Accept: */*             ; 400; invalid_request   ; slash
                    GET /regions/100%          ; Accept: */*             ; 400; invalid_request   ; Invalid URI
                    GET /node                  ; Bad Name: 1             ; 400; invalid_request   ; Bad Name
                    GET /node                  ; Host: localhost         ; 400; invalid_request   ; Host header
                    POST /regions              ; Content-Length: many    ; 400; invalid_request   ; Content-Length
                    POST /regions              ; Transfer-Encoding: gzip ; 400; invalid_request   ; chunked
                    POST /regions              ; Expect: wonders         ; 400; invalid_request   ; 100-continue
                    TRACE /node                ; Accept: */*             ; 405; method_not_allowed; TRACE
                    QUERY /node                ; Accept: */*             ; 405; method_not_allowed; not QUERY
                    GET /node                  ; Accept: application/yaml; 400; invalid_request   ; application/json
                    GET /error                 ; Accept: text/html       ; 404; not_found         ; no call
                    """)
    void whatTheServerRefusesIsAProblemToo(String call, String header, int status, String code, String cause)
            throws IOException {
        assertThat(begin(call, header).reply().problem(status, code)).contains(cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '"', textBlock = """
                    /regions     ; {'dtype': 'uint8', 'shape': [null]}            ; shape
                    /regions     ; {'size': 1, 'require': [null]}                 ; require
                    /models/room ; {'name': 'm', 'sizes': [null]}                 ; sizes
                    /models/room ; {'name': 'm', 'sizes': [1], 'without': [null]} ; without
                    """)
    void aNullInAListIsRefused(String path, String body, String field) {
        assertThat(broker.post(path, body).problem(400, "invalid_request")).contains(field);
    }

    @Test
    void aLongUrlIsPastAStatedLimit() throws IOException {
        assertThat(begin("GET /regions?label=a=" + "b".repeat(9000)).reply().problem(413, "limit_exceeded"))
                .contains("8192 bytes");
    }

    @Test
    void aJsonBodyNeedsNoContentTypeAndHeadWorksOnJsonCalls() {
        Reply created = broker.send("POST", "/regions", "{\"size\": \"1.5KiB\"}".getBytes(UTF_8));
        assertThat(created.expect(201).json().get("size").asLong()).isEqualTo(1536);
        assertThat(broker.send("HEAD", created.header("Location"), new byte[0])
                        .expect(200)
                        .bytes())
                .isEmpty();
        broker.send("HEAD", "/regions/none", new byte[0]).expect(404);
    }

    @Test
    void peersMeetOverIpv6() {
        try (TestBroker other =
                TestBroker.start("other", "boltmem.peer-address=::1", "boltmem.peers=[::1]:" + broker.peerPort())) {
            other.awaitLinkWith(broker, "tcp");
            broker.create("kv", new byte[] {1, 2, 3});
            broker.transfer("{'source': {'region': 'kv'}, 'destination': {'node': 'other', 'create': true}}")
                    .expect(200);
            assertThat(other.read("kv")).containsExactly(1, 2, 3);
            assertThat(broker.peer("other").get("address").asString())
                    .startsWith("[")
                    .endsWith("]:" + other.peerPort());
        }
    }
}
