package dev.boltmem.region.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

@TestInstance(PER_CLASS)
class RegionApiTest {
    private final TestBroker broker = TestBroker.start("solo", "boltmem.slab-size=8MiB");

    @AfterEach
    void emptyOut() {
        broker.emptyOut();
    }

    @AfterAll
    void stop() {
        broker.close();
    }

    private Hold hold(String name) {
        return broker.inside().regions.open(name, Holder.transfer("t_1"));
    }

    private void awaitWaiters(int count) {
        Eventually.holds(
                () -> assertThat(broker.json("/node").get("waiters").asInt()).isEqualTo(count));
    }

    @Test
    void aNewRegionHasTheContractsForm() {
        Reply created = broker.post(
                        "/regions",
                        "{'name': 'kv-42', 'dtype': 'bfloat16', 'shape': [3, 1001], 'labels': {'model': 'é <b>'}}")
                .expect(201);
        JsonNode region = created.json();

        assertThat(region.propertyNames())
                .containsExactly(
                        "id",
                        "name",
                        "node",
                        "size",
                        "sealed",
                        "signal",
                        "dtype",
                        "shape",
                        "labels",
                        "expiresAt",
                        "owner",
                        "failure",
                        "checksum",
                        "handle",
                        "registrations",
                        "unavailable");
        assertThat(region.get("id").asString()).startsWith("r_");
        assertThat(region.get("size").asLong()).isEqualTo(6006);
        assertThat(region.at("/labels/model").asString()).isEqualTo("é <b>");
        assertThat(region.at("/handle/socket").asString())
                .isEqualTo(broker.socket().toString());
        assertThat(region.at("/registrations/verbs").isNull()).isTrue();
        assertThat(region.at("/unavailable/verbs").asString()).contains("boltmem.rdma.enabled");
        assertThat(broker.json(created.header("Location"))).isEqualTo(region);
        assertThat(broker.json("/regions/kv-42/")).isEqualTo(region);
        assertThat(broker.json("/node").get("usedBytes").asLong()).isEqualTo(16_384);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"application/x-www-form-urlencoded", "text/plain; charset=ISO-8859-1", "multipart/form-data", "?"
            })
    void aJsonBodyIsReadWhateverItsContentType(String type) {
        JsonNode region = broker.post(
                        "/regions",
                        "\uFEFF{'size': '1 kb',\r\n 'labels': {'a': 'x=1&y=%zz+é'}}\r\n",
                        "Content-Type",
                        type)
                .expect(201)
                .json();
        assertThat(region.get("size").asLong()).isEqualTo(1024);
        assertThat(region.at("/labels/a").asString()).isEqualTo("x=1&y=%zz+é");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
                    {}                                           | Give a size
                    ` `                                          | JSON object
                    [1]                                          | one JSON object
                    {size: 1}                                    | line 1, column 2
                    {'size': 1} {'size': 2}                      | one JSON object
                    {'size': 1, 'size': 2}                       | Duplicate
                    {'size': 1, 'ttl': 5}                        | Unknown field "ttl"
                    {'size': 1.9}                                | not a whole number
                    {'size': true}                               | such as "64MiB"
                    {'size': 1e999999999}                        | more than any machine
                    {'size': 1, 'ttlSeconds': 1.9}               | "ttlSeconds" must be a whole number
                    {'size': 1, 'ttlSeconds': 0}                 | at least 1
                    {'size': 1, 'name': 'r_1'}                   | not a valid name
                    {'size': 1, 'name': 'a/b'}                   | not a valid name
                    {'size': 1, 'name': 7}                       | "name" must be text
                    {'size': 1, 'labels': {'layer': 3}}          | "labels.layer" must be text
                    {'size': 1, 'labels': {'a': null}}           | not null
                    {'size': 1, 'require': ['cuda']}             | verbs, metal, iosurface
                    {'size': 1, 'require': 'verbs'}              | must be a list
                    {'size': 3, 'dtype': 'float16'}              | not a multiple
                    {'size': 4, 'dtype': 'fp16'}                 | Unknown dtype
                    {'shape': [2]}                               | needs a dtype
                    {'dtype': 'int8', 'shape': [2, 0]}           | at least 1
                    {'dtype': 'int8', 'shape': [2, 2], 'size': 5} | takes 4 bytes
                    {'dtype': 'int8', 'shape': [4294967296, 4294967296]} | more than any machine
                    """)
    void badInputIsRefusedWithItsCause(String body, String cause) {
        assertThat(broker.post("/regions", body).problem(400, "invalid_request"))
                .contains(cause);
        assertThat(broker.json("/regions").get("regions")).isEmpty();
    }

    @Test
    void refusalsHaveTheirStatusAndChangeNothing() {
        String id = broker.create("taken", 1).get("id").asString();

        assertThat(broker.post("/regions", "{'size': 5, 'name': 'taken'}").problem(409, "name_taken"))
                .contains(id);
        assertThat(broker.post("/regions", "{'size': '1TiB'}").problem(507, "no_room"))
                .contains("1 TiB", "256 MiB");
        assertThat(broker.post("/regions", "{'size': 1, 'require': ['verbs']}").problem(422, "requirement_not_met"))
                .contains("switched off");
        assertThat(broker.post("/regions", "{'size': 1, 'remoteAccess': true}").problem(422, "requirement_not_met"))
                .contains("/transfers");
        broker.post("/regions", "{'size': 1, 'name': '" + "x".repeat(300_000) + "'}")
                .problem(413, "limit_exceeded");
        broker.post("/regions", "{'size': " + "[".repeat(99) + "]".repeat(99) + "}")
                .problem(413, "limit_exceeded");
        broker.get("/regions/none").problem(404, "region_not_found");
        assertThat(broker.get("/regions/r_old_1?waitMs=3600000").problem(404, "region_not_found"))
                .contains("before this broker started");
        assertThat(broker.get("/regions/taken?waitms=5").problem(400, "invalid_request"))
                .contains("waitMs");
        assertThat(broker.get("/regions/taken?signal=x").problem(400, "invalid_request"))
                .contains("whole number");
        assertThat(broker.get("/regions/taken?node=nowhere").problem(404, "peer_not_found"))
                .contains("nowhere");
        broker.get("/nothing", "Accept", "text/html").problem(404, "not_found");
        broker.put("/regions", new byte[0]).problem(405, "method_not_allowed");

        assertThat(broker.json("/regions").get("regions").findValuesAsString("id"))
                .containsExactly(id);
        assertThat(broker.json("/node").get("usedBytes").asLong()).isEqualTo(16_384);
    }

    @Test
    void aCharacterAboveTheBasicPlaneCountsOnce() {
        String emoji = Character.toString(0x1F600);
        String labelled = "{'size': 1, 'name': 'kv', 'labels': {'%s': '%s'}}";
        assertThat(broker.post("/regions", labelled.formatted("k", emoji.repeat(1025)))
                        .problem(413, "limit_exceeded"))
                .contains("1025 is above");
        assertThat(broker.post("/regions", labelled.formatted(emoji.repeat(129), "v"))
                        .problem(413, "limit_exceeded"))
                .contains("129 is above");
        broker.post("/regions", labelled.formatted(emoji.repeat(128), emoji.repeat(1024)))
                .expect(201);
        assertThat(broker.json("/regions/kv")
                        .get("labels")
                        .get(emoji.repeat(128))
                        .asString())
                .isEqualTo(emoji.repeat(1024));

        assertThat(broker.post("/regions/kv/fail", "{'reason': '" + emoji.repeat(1025) + "'}")
                        .problem(413, "limit_exceeded"))
                .contains("1025 is above");
        broker.post("/regions/kv/fail", "{'reason': '" + emoji.repeat(1024) + "'}")
                .expect(200);
    }

    @Test
    void listsByLabelInPagesThatSurviveDeletes() {
        for (int i = 0; i < 5; i++) {
            broker.post(
                            "/regions",
                            "{'size': 1, 'name': 'n" + i + "', 'labels': {'k': 'a,b=" + i % 2 + "', 'all': ''}}")
                    .expect(201);
        }
        JsonNode first = broker.json("/regions?label=k=a,b=0&label=all=&limit=2&after=");
        assertThat(first.get("regions").findValuesAsString("name")).containsExactly("n0", "n2");

        broker.delete("/regions/n2").expect(204);
        JsonNode second = broker.json(
                "/regions?label=k=a,b=0&limit=2&after=" + first.get("next").asString());
        assertThat(second.get("regions").findValuesAsString("name")).containsExactly("n4");
        assertThat(second.get("next").isNull()).isTrue();
    }

    @Test
    void aWaitEndsOnlyWhenTheRegionExistsAndMeetsEveryCondition() {
        CompletableFuture<Reply> wait = broker.getLater("/regions/kv?signal=2&sealed=true&waitMs=60000");
        awaitWaiters(1);
        broker.create("kv", 1);
        broker.post("/regions/kv/signal", "{'value': 3}").expect(200);
        assertThat(broker.post("/regions/kv/signal", "{'value': 1}")
                        .json()
                        .get("signal")
                        .asLong())
                .isEqualTo(3);
        awaitWaiters(1);

        broker.post("/regions/kv/seal", "").expect(200);
        assertThat(wait.join().expect(200).json().get("sealed").asBoolean()).isTrue();
        awaitWaiters(0);
    }

    @Test
    void aWaitThatRunsOutSaysWhatWasMissing() {
        broker.get("/regions/kv?waitMs=20").problem(404, "region_not_found");
        broker.create("kv", 1);
        assertThat(broker.get("/regions/kv?signal=4&waitMs=20").problem(409, "condition_not_met"))
                .contains("has signal 0", "for signal 4");
        broker.get("/regions/kv?sealed=true").problem(409, "condition_not_met");
    }

    @Test
    void waitersHearAtOnceOfAFailureADeleteOrAnExpiry() {
        Map<String, CompletableFuture<Reply>> waits = new HashMap<>();
        for (String name : List.of("failed", "deleted", "expired")) {
            broker.create(name, 1);
            waits.put(name, broker.getLater("/regions/" + name + "?signal=1&waitMs=3600000"));
        }
        awaitWaiters(3);
        broker.post("/regions/failed/fail", "{'reason': 'out of memory in layer 3'}")
                .expect(200);
        broker.delete("/regions/deleted").expect(204);
        assertThat(broker.post("/regions/expired/renew", "{'ttlSeconds': 1}")
                        .json()
                        .get("expiresAt")
                        .asString())
                .matches("\\d{4}-.*Z");

        assertThat(waits.get("failed").join().problem(410, "region_failed")).contains("layer 3");
        assertThat(waits.get("deleted").join().problem(410, "region_gone")).contains("deleted");
        assertThat(waits.get("expired").join().problem(410, "region_gone")).contains("ttlSeconds");
    }

    @Test
    void aFailedRegionCanBeLookedAtButNotUsed() {
        broker.create("kv", 1);
        broker.post("/regions/kv/fail", "{'reason': 'first'}").expect(200);
        broker.post("/regions/kv/fail", "{'reason': 'second'}").expect(200);

        assertThat(broker.json("/regions/kv").get("failure").asString()).isEqualTo("first");
        broker.get("/regions/kv/data").problem(410, "region_failed");
        broker.put("/regions/kv/data", new byte[1]).problem(410, "region_failed");
        broker.post("/regions/kv/seal", "").problem(410, "region_failed");
        broker.post("/regions/kv/signal", "{'value': 1}").problem(410, "region_failed");
    }

    @Test
    void slabsAreMappedAndHoldsListedUpToALimit() {
        long fourParts = 128 << 10;
        broker.post("/slabs/trim", "").expect(200);
        broker.create("first", fourParts);
        broker.create("freed", fourParts);
        broker.create("held", 2 * fourParts);
        broker.create("last", 1);
        broker.delete("/regions/freed").expect(204);
        try (Hold older = hold("held");
                Hold newer = hold("first")) {
            broker.delete("/regions/held").expect(204);

            JsonNode slab = broker.json("/slabs")
                    .get("slabs")
                    .valueStream()
                    .filter(each ->
                            each.get("id").equals(broker.json("/regions/first").at("/handle/slab")))
                    .findFirst()
                    .orElseThrow();
            assertThat(slab.get("map").asString()).hasSize(256).matches("L{4}\\.{4}D{8}L\\.+");
            assertThat(slab.get("liveBytes").asLong()).isEqualTo(fourParts + 16_384);
            assertThat(slab.get("drainingBytes").asLong()).isEqualTo(2 * fourParts);
            assertThat(broker.json("/holds?limit=1").findValuesAsString("name")).containsExactly("held");
            assertThat(broker.json("/holds").findValuesAsString("name")).containsExactly("held", "first");
            broker.get("/holds?limit=0").problem(400, "invalid_request");
        }
    }

    @Test
    void aFlagMustBeTrueOrFalse() {
        assertThat(broker.get("/transfers?running=maybe").problem(400, "invalid_request"))
                .contains("running must be true or false");
    }

    @Test
    void swaggerUiIsServedAndOnlyThreeActuatorEndpointsAreOpen() {
        assertThat(broker.get("/swagger-ui/index.html").expect(200).text()).contains("swagger-ui");
        broker.get("/swagger-ui.html").expect(302);
        assertThat(broker.json("/actuator").get("_links").propertyNames())
                .containsOnly("self", "health", "health-path", "info", "prometheus");
    }
}
