package dev.boltmem.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.client.Broker;
import dev.boltmem.client.Programs;
import dev.boltmem.client.SharedBrokers;
import dev.boltmem.client.Tensor;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** A push skips by checksum, so both loaders must give the same bytes. */
class SameAsPythonTest {
    private static final TestBroker HERE = SharedBrokers.HERE;
    private static final String SCRIPT = "tests/helpers/python_loader.py";
    private static final Map<String, String> ENVIRONMENT = Map.of(
            "PYTHONPATH", "clients/python/src",
            "BOLTMEM_URL", HERE.url(),
            "BOLTMEM_REQUIRE_EXTRAS", System.getenv().getOrDefault("BOLTMEM_REQUIRE_EXTRAS", ""));

    @AfterEach
    void emptyOut() {
        SharedBrokers.emptyOut();
    }

    @Test
    void bothLoadersGiveTheSameRegionsAndReadEachOthers(@TempDir Path cache) throws Exception {
        String python =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        String snapshot = cache.resolve("models--org--tiny/snapshots/0a1b").toString();
        String dtypes = Programs.run(ENVIRONMENT, python, SCRIPT, "load", snapshot)
                .expect(0)
                .out();
        try (Broker broker = Broker.connect(HERE.url())) {
            Map<String, String> fromPython = checksums(broker);
            String manifest = new String(HERE.read("tiny"), UTF_8);
            try (var weights = broker.tensors("tiny")) {
                assertThat(weights.tensors().values().stream().collect(toMap(Tensor::name, Tensor::dtype)))
                        .isEqualTo(JsonMapper.shared().readValue(dtypes, Map.class));
            }
            broker.unload("tiny");
            dirtyTheMemory();

            InProcess.run("load", snapshot, "--url", HERE.url()).expect(0);

            assertThat(new String(HERE.read("tiny"), UTF_8)).isEqualTo(manifest);
            assertThat(checksums(broker))
                    .containsOnlyKeys("tiny", "tiny:0", "tiny:1", "tiny:2")
                    .isEqualTo(fromPython);
        }
        Programs.run(ENVIRONMENT, python, SCRIPT, "check").expect(0);
    }

    /** Otherwise a loader that skipped some bytes would find Python's there. */
    private static void dirtyTheMemory() {
        HERE.awaitEmpty();
        HERE.create("dirt", Bytes.random(1 << 20, 1));
        HERE.emptyOut();
    }

    private static Map<String, String> checksums(Broker broker) {
        return broker.regions()
                .collect(toMap(region -> region.name().orElseThrow(), region -> region.checksum(Eventually.PATIENCE)));
    }
}
