package dev.boltmem.files;

import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.files.SyncProtocol.Call;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/syncs")
class SyncController {
    private final Syncs syncs;

    SyncController(Syncs syncs) {
        this.syncs = syncs;
    }

    @PostMapping
    @Replies(
            type = SyncProtocol.Begun.class,
            errors = "name_taken condition_not_met requirement_not_met peer_not_found peer_unavailable no_room")
    Object beginSync(@RequestParam(required = false) @Nullable String node, @RequestBody SyncProtocol.Begin begin) {
        return Futures.reply(syncs.begin(node, new Call(Problem.required("id", begin.id()), begin, null)));
    }

    @PostMapping("/{sync}/steps")
    @Replies(
            type = SyncProtocol.Found.class,
            errors =
                    "transfer_not_found region_not_found region_failed name_taken condition_not_met requirement_not_met peer_not_found peer_unavailable checksum_mismatch no_room")
    Object stepSync(
            @PathVariable String sync,
            @RequestParam(required = false) @Nullable String node,
            @RequestBody SyncProtocol.Step step) {
        return Futures.reply(syncs.step(node, new Call(sync, null, step)));
    }

    @DeleteMapping("/{sync}")
    @ApiResponse(responseCode = "204", description = "It has ended.", content = @Content)
    @Replies(errors = "condition_not_met requirement_not_met peer_not_found peer_unavailable")
    Object endSync(@PathVariable String sync, @RequestParam(required = false) @Nullable String node) {
        return Futures.reply(syncs.end(node, new Call(sync, null, null))
                .thenApply(ended -> ResponseEntity.noContent().build()));
    }
}
