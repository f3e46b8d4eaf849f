package dev.boltmem.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.TestBroker;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;
import tools.jackson.databind.JsonNode;

/** The document is not generated, so nothing else keeps it complete. ops-tests runs its examples. */
class ApiDocumentTest {
    @Test
    void describesEveryRouteWithItsParametersAndNoOther() {
        try (TestBroker broker = TestBroker.start("solo")) {
            Map<String, Set<String>> served = new TreeMap<>();
            broker.bean("requestMappingHandlerMapping", RequestMappingHandlerMapping.class)
                    .getHandlerMethods()
                    .forEach((route, handler) -> route.getMethodsCondition()
                            .getMethods()
                            .forEach(method -> route.getPatternValues()
                                    .forEach(path -> served.put(method + " " + path, parametersOf(handler)))));
            served.remove("GET /v3/api-docs");

            JsonNode document = broker.json("/v3/api-docs");
            Map<String, Set<String>> described = new TreeMap<>();
            document.get("paths")
                    .forEachEntry((path, calls) -> calls.forEachEntry((method, call) -> {
                        if (call.has("responses")) {
                            described.put(method.toUpperCase(Locale.ROOT) + " " + path, parametersOf(call, document));
                        }
                    }));

            assertThat(described).containsKey("POST /regions").isEqualTo(served);
        }
    }

    private static Set<String> parametersOf(HandlerMethod handler) {
        return Arrays.stream(handler.getMethod().getParameters())
                .filter(parameter -> parameter.isAnnotationPresent(RequestParam.class))
                .map(parameter -> parameter.getName())
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private static Set<String> parametersOf(JsonNode call, JsonNode document) {
        return call.path("parameters")
                .valueStream()
                .map(given -> given.has("$ref")
                        ? document.at(given.get("$ref").asString().substring(1))
                        : given)
                .filter(parameter -> parameter.get("in").asString().equals("query"))
                .map(parameter -> parameter.get("name").asString())
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
