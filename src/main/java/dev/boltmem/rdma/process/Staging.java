package dev.boltmem.rdma.process;

import dev.boltmem.platform.SharedMemory;
import java.io.IOException;

/** Registered memory for messages that cannot be placed directly: a half for each direction of one channel. */
record Staging(SharedMemory memory, long lkey) {
    static Staging create(OwnPort port, long windowBytes) throws IOException {
        SharedMemory memory = SharedMemory.create(2 * windowBytes);
        try {
            return new Staging(
                    memory,
                    port.register(memory.address(), memory.size(), LinkProtocol.Access.LOCAL)
                            .lkey());
        } catch (IOException failure) {
            memory.close();
            throw new IOException("Cannot register a staging buffer: " + failure.getMessage(), failure);
        }
    }

    long halfBytes() {
        return memory.size() / 2;
    }
}
