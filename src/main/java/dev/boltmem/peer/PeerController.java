package dev.boltmem.peer;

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
    PeerList listPeers() {
        return new PeerList(peers.list());
    }
}
