package dev.boltmem.rdma.process;

import java.io.IOException;

/** Ends the link process, since a Thunderbolt port gets a fresh one for each queue pair. */
final class PortFinished extends IOException {
    final transient LinkProtocol.Exit exit;

    PortFinished(String reason, boolean fault) {
        super(reason);
        exit = new LinkProtocol.Exit(reason, fault);
    }
}
