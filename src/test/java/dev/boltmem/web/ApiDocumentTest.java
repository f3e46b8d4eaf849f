package dev.boltmem.web;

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
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;
import tools.jackson.databind.JsonNode;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** tests/ops runs the document's examples, schemathesis and generated clients. */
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
            served.keySet().removeIf(route -> route.startsWith("GET /v3/api-docs"));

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

    @Test
    void everyCallHasItsWordsAndANamedBodyAndNoWordsAreLeftOver() {
        try (TestBroker broker = TestBroker.start("solo")) {
            Set<String> calls = new TreeSet<>(Set.of("about"));
            Set<String> parameters = new TreeSet<>();
            JsonNode document = broker.json("/v3/api-docs");
            document.get("paths")
                    .forEach(path -> path.forEach(call -> {
                        String name = call.get("operationId").asString();
                        calls.add(name);
                        assertThat(call.has("description"))
                                .as("openapi-text.yaml describes %s", name)
                                .isTrue();
                        for (JsonNode parameter : call.path("parameters")) {
                            String key = parameter.get("name").asString();
                            parameters.addAll(Set.of(key, name + "." + key));
                            assertThat(parameter.has("description"))
                                    .as("openapi-text.yaml describes %s.%s", name, key)
                                    .isTrue();
                        }
                        assertThat(call.findValues("application/json"))
                                .as("the bodies of %s, which may need @Replies", name)
                                .allMatch(body -> body.get("schema").has("$ref"));
                    }));

            JsonNode text = new YAMLMapper().readTree(getClass().getResourceAsStream("/openapi-text.yaml"));
            text.get("groups").forEach(group -> assertThat(calls).containsAll(group.propertyNames()));
            assertThat(parameters).containsAll(text.get("parameters").propertyNames());
            // Records of one name would share a schema, and these are the names that several have.
            assertThat(document.at("/components/schemas").propertyNames())
                    .containsAll(text.get("requests").propertyNames())
                    .doesNotContain("View", "Request", "Report", "Details");
        }
    }

    @Test
    void springdocStartsOnlyWhenTheDocumentIsAskedFor() {
        try (TestBroker broker = TestBroker.start("solo")) {
            var beans = (ConfigurableListableBeanFactory)
                    broker.bean("requestMappingHandlerMapping", RequestMappingHandlerMapping.class)
                            .getApplicationContext()
                            .getAutowireCapableBeanFactory();
            assertThat(beans.getSingletonNames()).doesNotContain("openApiResource", "modelConverterRegistrar");
            broker.json("/v3/api-docs");
            assertThat(beans.getSingletonNames()).contains("openApiResource", "modelConverterRegistrar");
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
