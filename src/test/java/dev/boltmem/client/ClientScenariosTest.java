package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Runs {@code client-scenarios.yaml}, which explains its format, against both clients. */
class ClientScenariosTest {
    /** Makes a call, and keeps its value under the name {@code result}. */
    interface Driver {
        /** The outcome has {@code returned}, or else {@code raised} and {@code message}. */
        JsonNode call(String target, String method, JsonNode arguments, String result) throws Exception;
    }

    private static final JsonMapper JSON = JsonMapper.shared();
    private static final Set<String> KEYWORDS = Set.of("returns", "raises", "saying", "only", "times");
    private static final Map<String, TestBroker> CONNECTIONS =
            Map.of("broker", SharedBrokers.HERE, "other", SharedBrokers.HERE, "peer", SharedBrokers.THERE);

    private static Process python;

    private final Map<String, JsonNode> results = new HashMap<>();
    private Driver driver;

    @BeforeAll
    static void startPython() throws Exception {
        String program =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        Map<String, String> environment = Map.of("PYTHONPATH", "clients/python/src", "PYTHONUTF8", "1");
        python = Programs.command(environment, program, "tests/helpers/python_driver.py")
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    @AfterAll
    static void stopPython() {
        python.destroyForcibly();
    }

    @AfterEach
    void emptyOut() throws Exception {
        for (String connection : CONNECTIONS.keySet()) {
            driver.call(connection, "close", JSON.createObjectNode(), "");
        }
        SharedBrokers.emptyOut();
    }

    static Stream<Arguments> scenarios() throws IOException {
        LoaderOptions options = new LoaderOptions();
        options.setAllowDuplicateKeys(false);
        List<Arguments> runs = new ArrayList<>();
        try (InputStream table = ClientScenariosTest.class.getResourceAsStream("/client-scenarios.yaml")) {
            JSON.valueToTree(new Yaml(options).load(table)).forEachEntry((name, steps) -> {
                for (String client : List.of("python", "java")) {
                    runs.add(Arguments.of(name, client, "socket", steps));
                    runs.add(Arguments.of(name, client, "http", steps));
                }
            });
        }
        return runs.stream();
    }

    @ParameterizedTest(name = "{0}: {1} over {2}")
    @MethodSource("scenarios")
    void scenario(String name, String client, String way, JsonNode steps) throws Exception {
        driver = client.equals("java") ? new JavaDriver() : ClientScenariosTest::callPython;
        for (var connection : CONNECTIONS.entrySet()) {
            Map<String, ?> arguments = Map.of("url", connection.getValue().url(), "local", way.equals("socket"));
            JsonNode outcome = driver.call("boltmem", "connect", JSON.valueToTree(arguments), connection.getKey());
            assertThat(outcome.at("/returned/local").asBoolean()).isEqualTo(way.equals("socket"));
        }
        for (JsonNode step : steps) {
            List<String> only = List.of(step.path("only").asString(client).split(" "));
            assertThat(only).isSubsetOf("python", "java", "socket", "http");
            if (List.of(client, way).containsAll(only)) {
                for (int i = 0; i < step.path("times").asInt(1); i++) {
                    run(step, "%s, %s over %s: %s".formatted(name, client, way, step));
                }
            }
        }
    }

    private void run(JsonNode step, String where) throws Exception {
        List<String> calls = step.propertyNames().stream()
                .filter(key -> !KEYWORDS.contains(key))
                .toList();
        assertThat(calls).as(where).hasSize(1);
        String call = calls.get(0);
        if (call.equals("cable.slow")) {
            SharedBrokers.CABLE.setSlow(true);
            return;
        }
        String[] words = (call.contains(" = ") ? call : "_ = " + call).split(" = |\\.", 3);
        JsonNode outcome = driver.call(words[1], words[2], resolve(step.get(call)), words[0]);
        results.put(words[0], outcome.path("returned"));

        String context = where + " gave " + outcome;
        assertThat(outcome.get("raised")).as(context).isEqualTo(step.get("raises"));
        assertThat(outcome.path("message").asString(""))
                .as(context)
                .contains(step.path("saying").asString(""));
        if (step.has("returns")) {
            assertThat(matches(outcome.get("returned"), resolve(step.get("returns"))))
                    .as(context)
                    .isTrue();
        }
    }

    /** Replaces {@code $name.member} by its value, and {@code $name} by a reference for the driver. */
    private JsonNode resolve(JsonNode node) {
        if (node.isString() && node.asString().startsWith("$")) {
            String[] words = node.asString().substring(1).split("\\.", 2);
            return words.length == 1
                    ? JSON.createObjectNode().put("object", words[0])
                    : results.get(words[0]).required(words[1]);
        }
        if (node.isObject()) {
            ObjectNode resolved = JSON.createObjectNode();
            node.forEachEntry((key, value) -> resolved.set(key, resolve(value)));
            return resolved;
        }
        return node.isArray()
                ? JSON.valueToTree(node.valueStream().map(this::resolve).toList())
                : node;
    }

    private static boolean matches(JsonNode actual, JsonNode expected) {
        if (expected.isObject()) {
            return expected.propertyStream().allMatch(member -> {
                JsonNode found = actual.isArray()
                        ? actual.optional(Integer.parseInt(member.getKey())).orElse(JSON.nullNode())
                        : actual.get(member.getKey());
                return found != null && matches(found, member.getValue());
            });
        }
        if (expected.isArray()) {
            return actual.isArray()
                    && actual.size() == expected.size()
                    && IntStream.range(0, actual.size()).allMatch(i -> matches(actual.get(i), expected.get(i)));
        }
        // As text, since a number may be an int on one side and a long on the other.
        return expected.toString().equals("\"*\"")
                ? !actual.isNull()
                : actual.toString().equals(expected.toString());
    }

    private static JsonNode callPython(String target, String method, JsonNode arguments, String result)
            throws Exception {
        Map<String, ?> request = Map.of("target", target, "method", method, "arguments", arguments, "result", result);
        python.outputWriter(UTF_8)
                .append(JSON.writeValueAsString(request))
                .append('\n')
                .flush();
        FutureTask<String> reading = new FutureTask<>(python.inputReader(UTF_8)::readLine);
        new Thread(reading).start();
        String line = reading.get(3 * Eventually.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        assertThat(line).as("the answer of python_driver.py to %s", request).isNotNull();
        return JSON.readTree(line);
    }
}
