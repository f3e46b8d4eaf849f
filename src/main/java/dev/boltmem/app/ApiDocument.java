package dev.boltmem.app;

import dev.boltmem.common.Code;
import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.info.BuildProperties;
import org.springframework.core.io.ClassPathResource;
import org.springframework.http.MediaType;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Serves the OpenAPI document, which is written in {@code api/*.yaml}. Tests hold it to what the broker does. */
@RestController
class ApiDocument {
    private final Supplier<byte[]> document;

    ApiDocument(BuildProperties build) {
        document = SingletonSupplier.of(() -> Json.MAPPER.writeValueAsBytes(assemble(build.getVersion())));
    }

    @GetMapping(path = "/v3/api-docs", produces = MediaType.APPLICATION_JSON_VALUE)
    byte[] get() {
        return document.get();
    }

    private static ObjectNode assemble(@Nullable String version) {
        ObjectNode document = read("calls");
        ObjectNode errors = read("errors");
        document.withObject("/info").put("version", version);
        document.withObject("/components").set("schemas", read("schemas"));
        for (JsonNode path : document.get("paths")) {
            path.valueStream()
                    .filter(call -> call.has("responses"))
                    .forEach(call -> addErrors(call.asObject(), errors));
        }
        return document;
    }

    private static void addErrors(ObjectNode call, ObjectNode errors) {
        List<String> own =
                call.path("x-errors").valueStream().map(JsonNode::asString).toList();
        call.remove("x-errors");
        Map<Integer, List<Code>> byStatus = Arrays.stream(Code.values())
                .filter(code ->
                        own.contains(code.text()) || errors.path(code.text()).has("anyCall"))
                .collect(Collectors.groupingBy(Code::status, TreeMap::new, Collectors.toList()));
        byStatus.forEach(
                (status, codes) -> describe(call.withObject("/responses").putObject(status.toString()), codes, errors));
    }

    private static void describe(ObjectNode response, List<Code> codes, ObjectNode errors) {
        response.put(
                "description",
                codes.stream()
                        .map(code -> "`" + code.text() + "`: "
                                + errors.get(code.text()).get("when").asString())
                        .collect(Collectors.joining("\n\n")));
        ObjectNode content = response.putObject("content").putObject(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        content.putObject("schema").put("$ref", "#/components/schemas/Problem");
        for (Code code : codes) {
            Problem example =
                    new Problem(code, errors.get(code.text()).get("detail").asString());
            content.withObject("/examples/" + code.text()).putPOJO("value", example.body());
        }
    }

    private static ObjectNode read(String name) {
        try (InputStream text = new ClassPathResource("api/" + name + ".yaml").getInputStream()) {
            return Json.MAPPER.valueToTree(new Yaml().load(text));
        } catch (IOException unreadable) {
            throw new UncheckedIOException(unreadable);
        }
    }
}
