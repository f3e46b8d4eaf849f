package dev.boltmem.app;

import dev.boltmem.gpu.IoSurfaceRegistrar;
import dev.boltmem.gpu.MetalRegistrar;
import dev.boltmem.rdma.Port;
import dev.boltmem.rdma.VerbsRegistrar;
import io.swagger.v3.core.converter.ModelConverters;
import io.swagger.v3.oas.models.OpenAPI;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springdoc.core.customizers.OpenApiCustomizer;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.annotation.Order;
import org.springframework.stereotype.Component;

/** Describes the two replies that are maps with an entry for each registrar. Only this package knows all of those. */
@Component
@Lazy
@Order(0)
class DeviceSchemas implements OpenApiCustomizer {
    record Registrations(
            @Nullable List<VerbsRegistrar.DeviceKeys> verbs,
            MetalRegistrar.@Nullable Details metal,
            IoSurfaceRegistrar.@Nullable Details iosurface) {}

    record Devices(
            @Nullable List<Port.View> verbs,
            MetalRegistrar.@Nullable Report metal,
            IoSurfaceRegistrar.@Nullable Report iosurface,
            Map<String, String> unavailable) {}

    @Override
    public void customise(OpenAPI document) {
        ModelConverters.getInstance(true).readAll(Registrations.class).forEach(document::schema);
    }
}
