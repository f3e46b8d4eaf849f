package dev.boltmem.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.wire.Framing;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** One connection to the Unix socket, with no client library in between. */
final class RawWorker implements AutoCloseable {
    static final int TIMEOUT_MS = (int) Eventually.PATIENCE.toMillis();
    static final String WORKER = "{'version': 1}";
    static final String EVENTS = "{'version': 1, 'events': true}";
    static final String TRANSFERS = "{'version': 1, 'transfers': true}";

    final NativeSocket socket;
    final Frame welcome;
    private final List<SharedMemory> mappings = new ArrayList<>();

    RawWorker(Path path, String hello) throws IOException {
        socket = NativeSocket.connect(path, TIMEOUT_MS);
        welcome = call("hello", hello);
    }

    Frame call(String op, String json) throws IOException {
        socket.write(Frame.encode(op, 1, json.replace('\'', '"').getBytes(UTF_8)), TIMEOUT_MS);
        return read();
    }

    Frame read() throws IOException {
        return Frame.decode(Framing.PLAIN.read(socket, 1 << 20, TIMEOUT_MS));
    }

    /** Creates a region, and returns a view that lasts until this is closed. */
    ByteBuffer create(String name, byte[] content) throws IOException {
        JsonNode handle = call("create", "{'region': {'name': '%s', 'size': %d}}".formatted(name, content.length))
                .ok()
                .at("/region/handle");
        JsonNode slab = call("map", "{'slab': " + handle.get("slab") + "}").ok();
        SharedMemory memory =
                SharedMemory.attach(socket.takePassed(), slab.get("size").asLong());
        mappings.add(memory);
        return RawMemory.view(memory.address() + handle.get("offset").asLong(), content.length)
                .put(0, content);
    }

    @Override
    public void close() {
        mappings.forEach(SharedMemory::close);
        socket.close();
    }
}
