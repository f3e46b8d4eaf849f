package dev.boltmem.peer;

import dev.boltmem.concurrent.Futures;
import dev.boltmem.web.openapi.Replies;
import java.util.List;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

@RestController
class PeerController {
    record PeerList(List<Peers.View> peers) {}

    private final Peers peers;
    private final Forgetting forgetting;

    PeerController(Peers peers, Forgetting forgetting) {
        this.forgetting = forgetting;
        this.peers = peers;
    }

    @GetMapping("/peers")
    PeerList listPeers() {
        return new PeerList(peers.list());
    }

    @DeleteMapping("/peers/{node}")
    @Replies(type = Forgetting.Forgotten.class, errors = "peer_not_found condition_not_met")
    Object forgetPeer(@PathVariable String node) {
        return Futures.reply(forgetting.forget(node));
    }
}
