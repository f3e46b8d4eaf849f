package dev.boltmem.peer;

import io.swagger.v3.oas.annotations.Operation;
import java.util.List;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class PeerController {
    record PeerList(List<Peers.View> peers) {}

    private final Peers peers;

    PeerController(Peers peers) {
        this.peers = peers;
    }

    @GetMapping("/peers")
    @Operation(summary = "List the peers, with the state of each link")
    PeerList list() {
        return new PeerList(peers.list());
    }
}
