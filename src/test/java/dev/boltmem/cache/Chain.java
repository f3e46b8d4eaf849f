package dev.boltmem.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Rest;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** A prompt's entries, whose keys and bytes follow from its seed, and the REST calls on them. */
public record Chain(int seed, int length, int entryBytes) {
    public String key(int i) {
        return HexFormat.of().formatHex(Bytes.random(32, seed * 1_000_003L + i));
    }

    byte[] bytes(int i) {
        return Bytes.random(entryBytes, -(seed * 1_000_003L + i));
    }

    String put(Rest broker, int i, String query) {
        String parent = i == 0 || query.contains("snapshot") ? "" : "&parent=" + key(i - 1);
        return broker.put("/cache/entries/" + key(i) + "?" + query + parent, bytes(i))
                .expect(200)
                .json()
                .get("outcome")
                .asString();
    }

    public Chain putAll(Rest broker) {
        IntStream.range(0, length).forEach(i -> assertThat(put(broker, i, "")).isIn("stored", "present"));
        return this;
    }

    JsonNode lookUp(Rest broker, String fields) {
        String keys =
                IntStream.range(0, length).mapToObj(i -> "'" + key(i) + "'").collect(Collectors.joining(","));
        return broker.post("/cache/lookup", "{'keys': [" + keys + "], " + fields + "}")
                .expect(200)
                .json();
    }

    /** Looks it up, checks every byte of the hit, and gives each entry's source. */
    public List<String> read(Rest broker) {
        List<String> sources = lookUp(broker, "'pinMs': 0").findValuesAsString("source");
        for (int i = 0; i < sources.size(); i++) {
            Bytes.assertSame(broker.get("/cache/entries/" + key(i)).expect(200).bytes(), bytes(i));
        }
        return sources;
    }

    static long count(Rest broker, String pointer) {
        return broker.json("/cache").at(pointer).asLong();
    }
}
