package dev.boltmem.web.openapi;

import static dev.boltmem.web.openapi.ApiText.TEXT;
import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.info.Info;
import io.swagger.v3.oas.models.media.IntegerSchema;
import io.swagger.v3.oas.models.media.JsonSchema;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.media.StringSchema;
import io.swagger.v3.oas.models.security.SecurityRequirement;
import io.swagger.v3.oas.models.security.SecurityScheme;
import io.swagger.v3.oas.models.servers.Server;
import io.swagger.v3.oas.models.tags.Tag;
import java.math.BigDecimal;
import java.util.List;
import java.util.Set;
import org.springdoc.core.converters.ModelConverterRegistrar;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springframework.boot.info.BuildProperties;
import org.springframework.context.annotation.Lazy;
import org.springframework.stereotype.Component;

/** Gives the generated document its head, and the schemas their words and examples. */
@Component
@Lazy
class ApiDocument implements OpenApiCustomizer {
    private final BuildProperties build;

    /** It takes the registrar only so that the bean is made, which puts {@link RecordSchemas} to use. */
    ApiDocument(BuildProperties build, ModelConverterRegistrar registrar) {
        this.build = build;
    }

    @Override
    public void customise(OpenAPI document) {
        SecurityScheme token =
                new SecurityScheme().type(SecurityScheme.Type.HTTP).scheme("bearer");
        token.setDescription("The broker's `boltmem.token`. A broker without one serves only its own machine.");
        document.info(new Info().title("boltmem").version(build.getVersion()).description(TEXT.description()))
                .servers(List.of(new Server().url("/").description("This node")))
                .schemaRequirement("token", token)
                .security(List.of(new SecurityRequirement().addList("token"), new SecurityRequirement()));
        TEXT.groups()
                .forEach((name, text) ->
                        document.addTagsItem(new Tag().name(name).description(text.get("about"))));
        addWhatNoRecordSays(document);
        TEXT.schemas().forEach((name, description) -> find(document, name).setDescription(description));
        TEXT.replies().forEach((name, example) -> find(document, name).setExamples(List.of(example)));
    }

    private static void addWhatNoRecordSays(OpenAPI document) {
        Schema<?> bytes = new IntegerSchema().format("int64");
        document.schema(
                "Size",
                new JsonSchema().oneOf(List.of(bytes, new StringSchema(), new JsonSchema().types(Set.of("null")))));
        find(document, "CreateRegion").addProperty("size", new JsonSchema().$ref("Size"));
        find(document, "Region").addProperty("registrations", new JsonSchema().$ref("Registrations"));
        Schema<?> segment = find(document, "StartTransfer.segments")
                .maxItems(Limits.SEGMENTS)
                .getItems();
        segment.minItems(3).maxItems(3).getItems().setMinimum(BigDecimal.ZERO);
        find(document, "Problem").addProperty("transfer", new JsonSchema().$ref("Transfer"));
        find(document, "Problem").addProperty("broadcast", new JsonSchema().$ref("Broadcast"));
    }

    /** Finds {@code SCHEMA} or {@code SCHEMA.FIELD}. */
    @SuppressWarnings("unchecked")
    private static Schema<Object> find(OpenAPI document, String name) {
        String[] steps = name.split("\\.", 2);
        Schema<Object> schema =
                requireNonNull(document.getComponents().getSchemas().get(steps[0]), name);
        return steps.length == 1
                ? schema
                : requireNonNull(schema.getProperties().get(steps[1]), name);
    }
}
