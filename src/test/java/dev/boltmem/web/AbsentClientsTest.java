package dev.boltmem.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.common.Limits;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.RawHttp;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** HTTP clients that hang up, or stop reading, take nothing from the others. */
@TestInstance(PER_CLASS)
class AbsentClientsTest {
    private static final String AN_HOUR = "waitMs=" + Limits.WAIT_MS;
    /** More than Tomcat has threads, unless it is told otherwise. */
    private static final int STALLED_READERS = 210;

    private final TestBroker far = TestBroker.start("far");
    private final FaultyProxy path = new FaultyProxy(far.peerPort());
    private final TestBroker near = TestBroker.start("near", path.peersSetting());

    AbsentClientsTest() throws IOException {}

    @AfterAll
    void stop() throws IOException {
        try (far;
                path;
                near) {
            awaitOpenRequests(0);
        }
    }

    private void awaitOpenRequests(int count) {
        Eventually.holds(() -> assertThat(near.metric("boltmem_requests_open")).isEqualTo(count));
    }

    private RawHttp post(String call, String json) throws IOException {
        return RawHttp.begin(near, "POST " + call, "Content-Length: " + json.length())
                .send(json.replace('\'', '"'));
    }

    @Test
    void aWaitEndsWhenItsClientHangsUpAndWhatItWaitedForGoesOn() throws IOException {
        near.awaitLinkWith(far, "tcp");
        near.create("model", 8 << 20);
        near.post("/regions/model/seal", "").expect(200);
        far.create("inbox", 8 << 20);
        String push = "{'source': {'region': 'model'}, 'destination': {'node': 'far', 'region': 'inbox'}}";
        path.stallAfter(0);
        String transfer = near.startTransfer(push);
        String broadcast =
                near.post("/broadcasts", "{'region': 'model'}").json().get("id").asString();
        RawHttp staying = RawHttp.begin(near, "GET /regions/later?" + AN_HOUR);
        RawHttp posting = post("/transfers?" + AN_HOUR, push);
        RawHttp halfClosed = RawHttp.begin(near, "GET /regions/later?" + AN_HOUR);
        List<RawHttp> leaving = List.of(
                RawHttp.begin(near, "GET /regions/later?" + AN_HOUR),
                RawHttp.begin(near, "GET /regions/model?signal=1&" + AN_HOUR),
                RawHttp.begin(near, "GET /regions/later?node=far&" + AN_HOUR),
                RawHttp.begin(near, "GET /transfers/" + transfer + "?" + AN_HOUR),
                RawHttp.begin(near, "GET /broadcasts/" + broadcast + "?" + AN_HOUR),
                post("/transfers?" + AN_HOUR, push));
        awaitOpenRequests(3 + leaving.size());
        Eventually.holds(() -> assertThat(far.inside().waits.count()).isEqualTo(1));
        staying.send("GET /regions/model HTTP/1.1\r\nHost: localhost\r\n\r\n");

        // As little as can come of a next request, which must not pass for a hang-up.
        posting.send("G");
        for (RawHttp client : leaving) {
            client.close();
        }
        halfClosed.stopSending();

        try (staying;
                posting;
                halfClosed) {
            assertThat(halfClosed.reply().problem(400, "invalid_request")).contains("closed its side");
            awaitOpenRequests(2);
            Eventually.holds(() -> assertThat(near.inside().waits.count()).isEqualTo(1));
            Eventually.holds(() -> assertThat(far.inside().waits.count()).isZero());
            assertThat(near.json("/transfers").findValuesAsString("state")).containsOnly("running");
            path.heal();
            assertThat(near.awaitTransfer(transfer).get("state").asString()).isEqualTo("succeeded");
            posting.reply().expect(200);
            posting.send("ET /node HTTP/1.1\r\nHost: localhost\r\n\r\n").reply().expect(200);
            near.create("later", 1);
            assertThat(staying.reply().expect(200).json().get("name").asString())
                    .isEqualTo("later");
            assertThat(staying.reply().expect(200).json().get("name").asString())
                    .isEqualTo("model");
        }
    }

    @Test
    void stalledReadersOfAListStarveNobody() throws IOException {
        String labels = IntStream.range(0, Limits.LABELS)
                .mapToObj(key -> "'" + key + "': '" + "語".repeat(Limits.LABEL_VALUE_LENGTH) + "'")
                .collect(Collectors.joining(","));
        // 8 MB, which is more than the kernel buffers for a connection.
        for (int i = 0; i < 80; i++) {
            near.post("/regions", "{'size': 1, 'labels': {" + labels + "}}").expect(201);
        }
        List<Socket> readers = new ArrayList<>();
        try {
            for (int i = 0; i < STALLED_READERS; i++) {
                readers.add(askAndStall(i % 2 == 0 ? "/regions" : "/regions/"));
            }
            near.get("/transfers").expect(200);
            near.get("/actuator/health").expect(200);
            near.create("served", new byte[] {7});
            assertThat(near.read("served")).containsExactly(7);
        } finally {
            for (Socket reader : readers) {
                reader.close();
            }
        }
        Eventually.holds(() -> near.get("/regions?limit=1").expect(200));
    }

    /** Returns once the reply has begun. */
    private Socket askAndStall(String call) throws IOException {
        Socket reader = new Socket();
        reader.setReceiveBufferSize(1024);
        reader.setSoTimeout(30_000);
        reader.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), near.port()));
        reader.getOutputStream()
                .write(("GET " + call + " HTTP/1.1\r\nHost: localhost\r\n\r\n").getBytes(StandardCharsets.UTF_8));
        assertThat(reader.getInputStream().read()).isEqualTo('H');
        return reader;
    }
}
