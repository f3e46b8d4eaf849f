package dev.boltmem.overview;

import dev.boltmem.concurrent.Futures;
import dev.boltmem.web.openapi.Replies;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/overview")
class OverviewController {
    private final Overview overview;

    OverviewController(Overview overview) {
        this.overview = overview;
    }

    @GetMapping
    @Replies(type = Overview.Cluster.class)
    Object getOverview() {
        return Futures.reply(overview.gather());
    }

    @GetMapping("/memory")
    @Replies(type = Memory.class, errors = "peer_not_found requirement_not_met peer_unavailable")
    Object getNodeMemory(@RequestParam(required = false) @Nullable String node) {
        return Futures.reply(overview.memoryOf(node));
    }
}
