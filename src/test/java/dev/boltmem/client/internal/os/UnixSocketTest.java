package dev.boltmem.client.internal.os;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.testing.TempFolders;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class UnixSocketTest {
    private final Path folder = TempFolders.create();
    private final NativeListener listener = NativeListener.at(folder.resolve("s"));
    private final List<UnixSocket> sockets = new ArrayList<>();

    UnixSocketTest() throws IOException {}

    @AfterEach
    void close() {
        sockets.forEach(UnixSocket::close);
        listener.close();
        TempFolders.delete(folder);
    }

    private UnixSocket connect(Duration patience) throws IOException {
        UnixSocket socket = new UnixSocket(Abi.of(System.getProperty("os.name"), System.getProperty("os.arch")));
        sockets.add(socket);
        socket.connect(folder.resolve("s").toString(), Deadline.after(patience));
        return socket;
    }

    @Test
    void aFullBacklogIsWaitedForAndAStaleSocketIsNot() {
        assertThatIOException()
                .isThrownBy(() -> {
                    while (true) {
                        connect(Duration.ofMillis(100));
                    }
                })
                .isInstanceOf(SocketTimeoutException.class);
        listener.close();
        assertThatIOException().isThrownBy(() -> connect(Duration.ofHours(1))).withMessageContaining("refused");
    }

    @Test
    void aRequestOfManyKibGoesOutBeforeItIsRead() throws IOException {
        connect(Duration.ofSeconds(30)).send(ByteBuffer.allocate(60_000), Deadline.after(Duration.ofSeconds(30)));
        try (NativeSocket accepted = listener.accept(30_000)) {
            assertThat(accepted.read(60_000, 30_000)).hasSize(60_000);
        }
    }
}
