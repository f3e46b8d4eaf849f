package dev.boltmem.broadcast;

import dev.boltmem.transfer.Outcomes;
import dev.boltmem.web.HangUp;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/broadcasts")
class BroadcastController {
    private final Broadcasts broadcasts;

    BroadcastController(Broadcasts broadcasts) {
        this.broadcasts = broadcasts;
    }

    @PostMapping
    @ApiResponse(responseCode = "200", description = "It has succeeded.")
    @ApiResponse(responseCode = "202", description = "It is running.")
    @Replies(
            type = Broadcast.View.class,
            errors = "region_not_found peer_not_found name_taken condition_not_met transfer_cancelled region_gone"
                    + " region_failed peer_unavailable link_failed checksum_mismatch transfer_timeout no_room")
    Object startBroadcast(
            @RequestBody Broadcasts.Request request,
            @RequestParam(defaultValue = "0") long waitMs,
            HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        HangUp hangUp = HangUp.watch(http);
        return Outcomes.reply(broadcasts
                .start(request)
                .thenCompose(started -> broadcasts.await(started, waitMs, hangUp))
                .thenApply(view -> Outcomes.of("broadcast", view.id(), view.state(), view.error(), view)));
    }

    @GetMapping("/{id}")
    @Replies(type = Broadcast.View.class, errors = "transfer_not_found")
    Object getBroadcast(
            @PathVariable String id, @RequestParam(defaultValue = "0") long waitMs, HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        return Outcomes.reply(broadcasts.await(broadcasts.get(id), waitMs, HangUp.watch(http)));
    }

    @DeleteMapping("/{id}")
    @Replies(type = Broadcast.View.class, errors = "transfer_not_found peer_unavailable transfer_timeout")
    Object cancelBroadcast(@PathVariable String id) {
        return Outcomes.reply(broadcasts.cancel(id));
    }
}
