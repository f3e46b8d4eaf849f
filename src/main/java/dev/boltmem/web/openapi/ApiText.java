package dev.boltmem.web.openapi;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** The content of {@code openapi-text.yaml}. */
record ApiText(
        String description,
        Map<String, Map<String, String>> groups,
        Map<String, ParameterText> parameters,
        Map<String, String> schemas,
        Map<String, Map<String, Object>> requests,
        Map<String, Object> replies,
        Map<String, ErrorText> errors) {
    record ParameterText(String description, @Nullable Object example) {}

    record ErrorText(String when, String detail) {}

    static final ApiText TEXT =
            new YAMLMapper().readValue(ApiText.class.getResourceAsStream("/openapi-text.yaml"), ApiText.class);
}
