package dev.boltmem.transfer;

import dev.boltmem.common.HangUp;
import io.swagger.v3.oas.annotations.Operation;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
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
    @Operation(summary = "Put a sealed region and its parts on every node that lacks them")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = Broadcast.View.class)))
    Object start(
            @RequestBody Broadcasts.Request request,
            @RequestParam(defaultValue = "0") long waitMs,
            HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        return Outcomes.reply(broadcasts
                .await(broadcasts.start(request), waitMs, HangUp.watch(http))
                .thenApply(view -> Outcomes.of("broadcast", view.id(), view.state(), view.error(), view)));
    }

    @GetMapping("/{id}")
    @Operation(summary = "Read a broadcast, or wait for its end")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = Broadcast.View.class)))
    Object get(@PathVariable String id, @RequestParam(defaultValue = "0") long waitMs, HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        return Outcomes.reply(broadcasts.await(broadcasts.get(id), waitMs, HangUp.watch(http)));
    }

    @DeleteMapping("/{id}")
    @Operation(summary = "Cancel a broadcast; regions that have arrived whole stay")
    @ApiResponse(responseCode = "200", content = @Content(schema = @Schema(implementation = Broadcast.View.class)))
    Object cancel(@PathVariable String id, HttpServletRequest http) {
        Broadcast broadcast = broadcasts.get(id);
        broadcast.cancel();
        return Outcomes.reply(broadcasts.await(broadcast, Outcomes.CANCEL_WAIT_MS, HangUp.watch(http)));
    }
}
