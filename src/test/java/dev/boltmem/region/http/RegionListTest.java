package dev.boltmem.region.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.common.Limits;
import dev.boltmem.region.Description;
import dev.boltmem.region.Holder;
import dev.boltmem.region.NewRegion;
import dev.boltmem.testing.TestBroker;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

@TestInstance(PER_CLASS)
class RegionListTest {
    private final TestBroker near = TestBroker.start("near");
    private final TestBroker far = TestBroker.start("far", TestBroker.peersSetting(near));

    @BeforeAll
    void meet() {
        near.awaitLinkWith(far, "tcp");
    }

    @AfterEach
    void emptyOut() {
        List.of(near, far).forEach(broker -> broker.inside().regions.deleteAll("the test ended"));
    }

    @AfterAll
    void stop() {
        far.close();
        near.close();
    }

    private String create(String node, String name, Map<String, String> labels) {
        NewRegion request = NewRegion.plain(name, Description.of(1L, null, null, labels), null);
        try (var hold = (node.equals("near") ? near : far).inside().regions.create(request, Holder.http("test"))) {
            return hold.region().id();
        }
    }

    private List<List<String>> pages(String query) {
        List<List<String>> pages = new ArrayList<>();
        for (String after = ""; after != null; ) {
            JsonNode page = near.json("/regions?" + query + "&after=" + after);
            pages.add(page.get("regions").findValuesAsString("name"));
            after = page.get("next").stringValue(null);
        }
        return pages;
    }

    @ParameterizedTest
    @ValueSource(strings = {"near", "far"})
    void searchLabelsAndOrderCombineOverPages(String node) {
        for (String name : List.of("KV-1", "weights", "kv-2", "my-kv.3", "kv-4", "kv-5")) {
            create(node, name, Map.of("odd", "" + name.matches(".*[135]")));
        }
        String nameless = create(node, null, Map.of());
        String list = "node=" + node + "&limit=2&search=";

        assertThat(pages(list + "kV")).hasToString("[[KV-1, kv-2], [my-kv.3, kv-4], [kv-5]]");
        assertThat(pages(list + "kV&order=newest")).hasToString("[[kv-5, kv-4], [my-kv.3, kv-2], [KV-1]]");
        assertThat(pages(list + "kv-&order=newest&label=odd=true")).hasToString("[[kv-5, KV-1]]");
        assertThat(pages(list + "v.")).hasToString("[[my-kv.3]]");
        assertThat(pages(list + "r_")).hasToString("[[]]");
        assertThat(near.json("/regions?" + list + nameless).get("regions"))
                .containsExactly(near.json("/regions/" + nameless + "?node=" + node));
    }

    @Test
    void theNewestFirstGoOnPastADeletedRegionAndIgnoreLaterOnes() {
        List.of("a", "b", "c").forEach(name -> create("near", name, Map.of()));
        String next = near.json("/regions?order=newest&limit=1").get("next").asString();
        near.delete("/regions/c").expect(204);
        create("near", "d", Map.of());

        assertThat(near.json("/regions?order=newest&after=" + next).findValuesAsString("name"))
                .containsExactly("b", "a");
    }

    @Test
    void aPeersListThatIsLargerThanAFrameComesInShorterPages() {
        // JSON spells each of these characters with six.
        Map<String, String> labels = IntStream.range(0, Limits.LABELS)
                .boxed()
                .collect(Collectors.toMap(i -> "k" + i, i -> "\1".repeat(Limits.LABEL_VALUE_LENGTH)));
        int count = Limits.TRANSFER_BODY_BYTES / (6 * Limits.LABELS * Limits.LABEL_VALUE_LENGTH) + 1;
        List<String> names = IntStream.range(0, count).mapToObj(i -> "n" + i).toList();
        names.forEach(name -> create("far", name, labels));

        assertThat(pages("node=far").stream().flatMap(List::stream)).isEqualTo(names);
    }

    @Test
    void badQueriesNameTheirCause() {
        String foreign = create("near", "a", Map.of());
        assertThat(near.get("/regions?order=biggest").problem(400, "invalid_request"))
                .contains("oldest or newest", "biggest");
        assertThat(near.get("/regions?node=far&label=k").problem(400, "invalid_request"))
                .contains("KEY=VALUE");
        assertThat(near.get("/regions?node=far&after=" + foreign).problem(400, "invalid_request"))
                .contains("after must be");
        near.get("/regions?node=far&limit=10001").problem(413, "limit_exceeded");
        near.get("/regions?node=nowhere").problem(404, "peer_not_found");
    }
}
