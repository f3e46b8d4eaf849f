package dev.boltmem.model;

import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.media.ArraySchema;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A model is named in the query, since a hub id has a slash. */
@RestController
@RequestMapping("/models")
class ModelController {
    @Schema(
            name = "ModelNeed",
            requiredProperties = {"name", "sizes"})
    record RoomRequest(
            @Nullable String name,

            @ArraySchema(schema = @Schema(minimum = "1")) @Nullable
            List<Long> sizes,

            @Nullable List<String> without) {}

    private final Models models;

    ModelController(Models models) {
        this.models = models;
    }

    @GetMapping
    @Replies(type = Models.Listing.class, errors = "peer_not_found peer_unavailable")
    Object listModels(
            @RequestParam(required = false) @Nullable String name,
            @RequestParam(required = false) @Nullable String node) {
        return Futures.reply(
                node == null
                        ? models.everywhere(name)
                        : models.on(node, name).thenApply(found -> new Models.Listing(found, List.of())));
    }

    @DeleteMapping
    @ApiResponse(responseCode = "204", description = "It is unloaded.", content = @Content)
    @Replies(errors = "region_not_found peer_not_found peer_unavailable")
    Object unloadModel(@RequestParam String name, @RequestParam(required = false) @Nullable String node) {
        return Futures.reply(models.unload(node, name)
                .thenApply(deleted -> ResponseEntity.noContent().build()));
    }

    @PostMapping("/room")
    @Replies(type = LocalModels.Room.class)
    Object checkRoomForModel(@RequestBody RoomRequest request) {
        List<Long> sizes = Problem.required("sizes", request.sizes());
        sizes.forEach(size -> Problem.required("sizes[]", size));
        List<String> without = Objects.requireNonNullElse(request.without(), List.of());
        without.forEach(model -> Problem.required("without[]", model));
        LocalModels.Need need = new LocalModels.Need(Problem.required("name", request.name()), sizes, without);
        return Futures.reply(models.room(null, need));
    }
}
