package dev.boltmem.web.openapi;

import static dev.boltmem.web.openapi.ApiText.TEXT;
import static java.util.Objects.requireNonNull;
import static org.springdoc.core.utils.SpringDocAnnotationsUtils.extractSchema;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import io.swagger.v3.oas.models.Components;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.SpecVersion;
import io.swagger.v3.oas.models.examples.Example;
import io.swagger.v3.oas.models.media.BinarySchema;
import io.swagger.v3.oas.models.media.Content;
import io.swagger.v3.oas.models.media.IntegerSchema;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.parameters.Parameter;
import io.swagger.v3.oas.models.responses.ApiResponse;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.springdoc.core.customizers.GlobalOperationComponentsCustomizer;
import org.springframework.context.annotation.Lazy;
import org.springframework.stereotype.Component;
import org.springframework.web.method.HandlerMethod;

/** Adds to each call its words, its examples and what its {@link Replies} says. */
@Component
@Lazy
class Calls implements GlobalOperationComponentsCustomizer {
    private static final String ERRORS_OF_ANY_CALL =
            "invalid_request unauthorized forbidden limit_exceeded internal_error shutting_down";

    /** The release gave these numbers no format. A new one would change their type in generated clients. */
    private static final Set<String> WITHOUT_FORMAT =
            Set.of("shape", "ttlSeconds", "timeoutMs", "lid", "qpNumber", "psn", "mtu");

    @Override
    public Operation customize(Operation call, HandlerMethod method) {
        return call;
    }

    @Override
    public Operation customize(Operation call, Components components, HandlerMethod method) {
        TEXT.groups().forEach((group, texts) -> {
            if (texts.containsKey(call.getOperationId())) {
                String[] sentences = texts.get(call.getOperationId()).split("\\. ", 2);
                call.addTagsItem(group).summary(sentences[0]).description(sentences[1]);
                // A document orders calls only by path, which would have an entry read before it is stored.
                call.addExtension("x-position", List.copyOf(texts.keySet()).indexOf(call.getOperationId()));
            }
        });
        Stream.ofNullable(call.getParameters()).flatMap(List::stream).forEach(each -> describe(call, each));
        MediaType json = call.getRequestBody() == null
                ? null
                : call.getRequestBody().getContent().get("application/json");
        if (json != null) {
            describeRequest(json.getSchema(), components);
            TEXT.requests()
                    .getOrDefault(RecordSchemas.nameOf(json.getSchema()), Map.of())
                    .forEach((title, value) -> json.addExamples(title, new Example().value(value)));
        }
        Replies replies = method.getMethodAnnotation(Replies.class);
        if (replies != null && replies.type() != void.class) {
            call.getResponses().values().forEach(reply -> reply.content(content(replies.type(), components)));
        }
        Stream.of((ERRORS_OF_ANY_CALL + " " + (replies == null ? "" : replies.errors())).split(" "))
                .map(code -> Code.valueOf(code.toUpperCase(Locale.ROOT)))
                .sorted()
                .forEach(code -> addError(call, code, components));
        return call;
    }

    private static void describe(Operation call, Parameter parameter) {
        String name = parameter.getName();
        var text = TEXT.parameters()
                .getOrDefault(
                        call.getOperationId() + "." + name, TEXT.parameters().get(name));
        if (text != null) {
            parameter.description(text.description()).example(text.example());
        }
        // A parameter can be absent, but never null.
        parameter.getSchema().getTypes().remove("null");
        // springdoc shares one schema between parameters, so it is replaced and not changed.
        switch (name) {
            case "waitMs" -> parameter.schema(atLeast(0, parameter).maximum(BigDecimal.valueOf(Limits.WAIT_MS)));
            case "limit" -> parameter.schema(atLeast(1, parameter).maximum(BigDecimal.valueOf(Limits.PAGE_LENGTH)));
            case "offset", "signal" -> parameter.schema(atLeast(0, parameter).format("int64"));
            default -> {}
        }
    }

    private static Schema<?> atLeast(long minimum, Parameter parameter) {
        Schema<?> number = new IntegerSchema();
        if (parameter.getSchema().getDefault() != null) {
            number.setDefault(parameter.getSchema().getDefault());
        }
        return number.format(null).minimum(BigDecimal.valueOf(minimum));
    }

    private static void describeRequest(Schema<?> body, Components components) {
        Schema<?> schema = RecordSchemas.followed(body, components.getSchemas());
        if (schema.getProperties() != null) {
            schema.setAdditionalProperties(false);
            schema.getProperties().forEach((name, field) -> {
                describeRequest(field, components);
                if (WITHOUT_FORMAT.contains(name)) {
                    (field.getItems() == null ? field : field.getItems()).setFormat(null);
                }
            });
        }
    }

    private static void addError(Operation call, Code code, Components components) {
        ApiText.ErrorText text = requireNonNull(TEXT.errors().get(code.text()), code.text());
        ApiResponse reply = call.getResponses()
                .computeIfAbsent(
                        "" + code.status(),
                        status -> new ApiResponse().description("").content(content(Problem.Body.class, components)));
        reply.description((reply.getDescription() + "\n\n`" + code.text() + "`: " + text.when()).strip());
        Example example = new Example().value(new Problem(code, text.detail()).body());
        reply.getContent().values().forEach(body -> body.addExamples(code.text(), example));
    }

    private static Content content(Class<?> type, Components components) {
        if (type == byte[].class) {
            return new Content().addMediaType("application/octet-stream", new MediaType().schema(new BinarySchema()));
        }
        MediaType json = new MediaType().schema(extractSchema(components, type, null, null, SpecVersion.V31));
        return new Content()
                .addMediaType(type == Problem.Body.class ? "application/problem+json" : "application/json", json);
    }
}
