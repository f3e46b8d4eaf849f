package dev.boltmem.region.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

@TestInstance(PER_CLASS)
class RegionDataTest {
    private static final int SIZE = 24_000_001;

    private final TestBroker broker = TestBroker.start("solo");
    private final byte[] bytes = Bytes.random(SIZE, 1);

    @BeforeEach
    void fill() {
        broker.create("r", bytes);
    }

    @AfterEach
    void emptyOut() {
        broker.emptyOut();
    }

    @AfterAll
    void stop() {
        broker.close();
    }

    private Reply putChunked(String path, byte[] body) {
        return broker.sendLater(
                        "PUT", path, HttpRequest.BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body)))
                .join();
    }

    /** Sends a request's head, and leaves the rest of the exchange to the test. */
    private Socket begin(String requestLine, String... headers) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), broker.port());
        socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
        String head = requestLine + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                + Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining()) + "\r\n";
        socket.getOutputStream().write(head.getBytes(UTF_8));
        return socket;
    }

    private static String statusLine(Socket socket) throws IOException {
        return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
    }

    private void awaitHolds(int count) {
        Eventually.holds(() -> assertThat(broker.json("/holds").get("holds")).hasSize(count));
    }

    @ParameterizedTest
    @ValueSource(strings = {"application/x-www-form-urlencoded", "application/json", "multipart/form-data; boundary=x"})
    void aBodyIsRawBytesWhateverItsContentType(String type) {
        byte[] patch = Bytes.random(100_003, 2);
        broker.put("/regions/r/data?offset=7", patch, "Content-Type", type).expect(204);

        byte[] expected = bytes.clone();
        System.arraycopy(patch, 0, expected, 7, patch.length);
        Bytes.assertSame(broker.read("r"), expected);
    }

    @Test
    void aChunkedUploadIsWhole() {
        byte[] other = Bytes.random(SIZE, 3);
        putChunked("/regions/r/data", other).expect(204);
        Bytes.assertSame(broker.read("r"), other);
    }

    @Test
    void anUploadThatDoesNotFitChangesNothing() {
        byte[] tooLong = new byte[300_000];
        String path = "/regions/r/data?offset=" + (SIZE - tooLong.length + 1);

        assertThat(broker.put(path, tooLong).problem(416, "out_of_range")).contains("room for 299999");
        putChunked(path, tooLong).problem(416, "out_of_range");
        broker.put("/regions/r/data?offset=" + Long.MAX_VALUE, new byte[1]).problem(416, "out_of_range");
        broker.put("/regions/r/data?offset=-1", new byte[1]).problem(400, "invalid_request");
        broker.put("/regions/r/data?offset=", new byte[1]).problem(400, "invalid_request");
        broker.put("/regions/r/data?offest=9", new byte[1]).problem(400, "invalid_request");
        broker.put("/regions/r/data", new byte[1], "Content-Range", "bytes 9-9/*")
                .problem(400, "invalid_request");
        broker.put("/regions/r/data", new byte[0]).expect(204);
        Bytes.assertSame(broker.read("r"), bytes);
    }

    @Test
    void aClientThatAsksFirstIsRefusedBeforeItSends() throws IOException {
        try (Socket upload = begin("PUT /regions/r/data", "Content-Length: 99000000", "Expect: 100-continue")) {
            assertThat(statusLine(upload)).startsWith("HTTP/1.1 416");
        }
        try (Socket upload = begin("PUT /regions/r/data", "Content-Length: 1", "Expect: 100-continue")) {
            assertThat(statusLine(upload)).startsWith("HTTP/1.1 100");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "bytes=0-0, 0, 1",
        "bytes=5-70004, 5, 70005",
        "bytes=23999990-, 23999990, 24000001",
        "bytes=-3, 23999998, 24000001",
        "bytes=24000000-99999999999999999999, 24000000, 24000001",
        "bytes=-99999999, 0, 24000001"
    })
    void servesARange(String range, int start, int end) {
        Reply reply = broker.get("/regions/r/data", "Range", range).expect(206);
        assertThat(reply.header("Content-Range")).isEqualTo("bytes " + start + "-" + (end - 1) + "/" + SIZE);
        Bytes.assertSame(reply.bytes(), Arrays.copyOfRange(bytes, start, end));
    }

    @Test
    void refusesARangeThatItCannotServeExactly() {
        Reply pastEnd = broker.get("/regions/r/data", "Range", "bytes=" + SIZE + "-");
        pastEnd.problem(416, "out_of_range");
        assertThat(pastEnd.header("Content-Range")).isEqualTo("bytes */" + SIZE);
        broker.get("/regions/r/data", "Range", "bytes=9-3").problem(416, "out_of_range");
        broker.get("/regions/r/data", "Range", "bytes=0-1,5-6").problem(400, "invalid_request");
    }

    @Test
    void headGivesTheSizeAlone() {
        Reply head = broker.send("HEAD", "/regions/r/data", new byte[0]).expect(200);
        assertThat(head.header("Content-Length")).isEqualTo(String.valueOf(SIZE));
        assertThat(head.bytes()).isEmpty();
    }

    @Test
    void aSealWaitsForWritesAndThenStopsThem() throws IOException {
        try (Socket upload = begin("PUT /regions/r/data", "Content-Length: 2")) {
            upload.getOutputStream().write(bytes[0]);
            awaitHolds(1);
            Eventually.holds(
                    () -> assertThat(broker.inside().regions.get("r").uses()).isEqualTo(2));
            broker.post("/regions/r/seal", "").problem(409, "write_running");
            upload.getOutputStream().write(bytes[1]);
            assertThat(statusLine(upload)).startsWith("HTTP/1.1 204");
        }
        broker.post("/regions/r/seal", "").expect(200);
        broker.put("/regions/r/data", new byte[9]).problem(409, "region_sealed");
        Bytes.assertSame(broker.read("r"), bytes);
    }

    @Test
    void abandonedStreamsGiveUpTheirHolds() throws IOException {
        try (Socket upload = begin("PUT /regions/r/data", "Content-Length: 2");
                Socket download = begin("GET /regions/r/data")) {
            awaitHolds(2);
        }
        awaitHolds(0);
        broker.post("/regions/r/seal", "").expect(200);
    }

    @Test
    void aDownloadKeepsItsBytesThroughADeleteAndAReuse() throws IOException {
        try (Socket download = begin("GET /regions/r/data")) {
            awaitHolds(1);
            broker.delete("/regions/r").expect(204);
            broker.create("r", new byte[SIZE]);
            assertThat(broker.json("/holds").at("/holds/0/deleted").asBoolean()).isTrue();

            byte[] response = download.getInputStream().readAllBytes();
            Bytes.assertSame(Arrays.copyOfRange(response, response.length - SIZE, response.length), bytes);
        }
    }

    @Test
    void aDownloadIsCutShortWhenItsRegionFails() throws IOException {
        try (Socket download = begin("GET /regions/r/data")) {
            assertThat(download.getInputStream().read()).isEqualTo('H');
            broker.post("/regions/r/fail", "{'reason': 'wrong weights'}").expect(200);
            assertThat(download.getInputStream().readAllBytes().length).isLessThan(SIZE);
        }
    }

    @Test
    void aNewRegionNeverShowsAnEarlierOnesBytes() {
        JsonNode handle = broker.json("/regions/r").get("handle");
        broker.delete("/regions/r").expect(204);
        assertThat(broker.create("next", SIZE).get("handle")).isEqualTo(handle);
        Bytes.assertSame(broker.read("next"), new byte[SIZE]);
    }

    @Test
    void moreSlowUploadsThanServerThreadsStarveNobody() throws IOException {
        List<Socket> uploads = new ArrayList<>();
        try {
            for (int i = 0; i < 220; i++) {
                uploads.add(begin("PUT /regions/r/data", "Content-Length: 2"));
            }
            awaitHolds(220);
            assertThat(broker.json("/actuator/health").get("status").asString()).isEqualTo("UP");
        } finally {
            for (Socket upload : uploads) {
                upload.close();
            }
        }
    }
}
