package dev.boltmem.rdma.process;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.io.IOException;

/** The link process's line to its broker. Without the broker the process has no purpose, so a failure ends it. */
final class BrokerSocket {
    private static final int TIMEOUT_MS = 120_000;

    final NativeSocket socket;

    BrokerSocket(NativeSocket socket) {
        this.socket = socket;
    }

    Message read() throws IOException {
        return Message.read(socket, Limits.TRANSFER_BODY_BYTES, TIMEOUT_MS);
    }

    Descriptor passedDescriptor() {
        return requireNonNull(socket.takePassed(), "a descriptor did not arrive; is the limit on open files reached?");
    }

    <Q> void tell(Op<Q, ?> op, Q body) {
        send(op.name(), 0, requireNonNull(body));
    }

    void send(String op, long id, Object body) {
        try {
            socket.write(Message.encode(op, id, body), TIMEOUT_MS);
        } catch (IOException brokerGone) {
            // The next read fails, and ends the process.
            socket.close();
        }
    }
}
