package dev.boltmem.transfer;

import dev.boltmem.common.HangUp;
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
    Object get(@PathVariable String id, @RequestParam(defaultValue = "0") long waitMs, HttpServletRequest http) {
        Outcomes.checkWait(waitMs);
        return Outcomes.reply(broadcasts.await(broadcasts.get(id), waitMs, HangUp.watch(http)));
    }

    @DeleteMapping("/{id}")
    Object cancel(@PathVariable String id, HttpServletRequest http) {
        Broadcast broadcast = broadcasts.get(id);
        broadcast.cancel();
        return Outcomes.reply(broadcasts.await(broadcast, Outcomes.CANCEL_WAIT_MS, HangUp.watch(http)));
    }
}
