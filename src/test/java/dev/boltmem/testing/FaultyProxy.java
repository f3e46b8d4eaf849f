package dev.boltmem.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Stands between two brokers on loopback, and slows, stalls, damages or cuts their data streams. */
public final class FaultyProxy implements AutoCloseable {
    private static final Pattern PURPOSE = Pattern.compile("\"purpose\":\"([^\"]*)");

    private final ServerSocket listener;
    private final int targetPort;
    private final List<Socket> dataSockets = new CopyOnWriteArrayList<>();
    private final List<Socket> allSockets = new CopyOnWriteArrayList<>();
    private final AtomicInteger chunksToDamage = new AtomicInteger();
    private final AtomicLong dataBytes = new AtomicLong();
    private final AtomicInteger connections = new AtomicInteger();
    private final Set<Socket> deceived = ConcurrentHashMap.newKeySet();
    private final AtomicReference<byte[]> bytesToDamage = new AtomicReference<>();
    private final List<String> purposes = new CopyOnWriteArrayList<>();
    private volatile boolean frozen;
    private volatile long allowedBytes = Long.MAX_VALUE;
    private final AtomicBoolean damagesLongMessage = new AtomicBoolean();

    public FaultyProxy(int targetPort) throws IOException {
        this(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), targetPort);
    }

    public FaultyProxy(InetSocketAddress at, int targetPort) throws IOException {
        this.targetPort = targetPort;
        listener = new ServerSocket(at.getPort(), 50, at.getAddress());
        Threads.start("proxy", this::acceptAll);
    }

    public String peersSetting() {
        return "boltmem.peers=127.0.0.1:" + listener.getLocalPort();
    }

    /** Lets about this many more bytes of payload through, and then holds the rest back. Heartbeats go on. */
    public void stallAfter(long bytes) {
        allowedBytes = dataBytes.get() + bytes;
    }

    public void awaitStall() {
        Eventually.holds(() -> assertThat(dataBytes.get()).isGreaterThan(allowedBytes));
    }

    /** Flips a bit in each of the next large chunks, which can only be payload. */
    public void damage(int chunks) {
        chunksToDamage.set(chunks);
    }

    /** Flips the lowest bit of the last of these bytes, the next time that they pass on any connection. */
    public void damageOnce(byte[] bytes) {
        bytesToDamage.set(bytes);
    }

    /** Flips a bit in the next control message of 4 KiB or more. Encryption hides all else about it. */
    public void damageLongMessage() {
        damagesLongMessage.set(true);
    }

    public boolean hasDamaged() {
        return bytesToDamage.get() == null;
    }

    /** What the dialer sends on its present data streams is lost, and it is not told when they close. */
    public void leaveDataStreamsHalfOpen() {
        deceived.addAll(dataSockets);
    }

    /** Holds back all that is sent, heartbeats too. */
    public void freeze() {
        frozen = true;
    }

    public void heal() {
        frozen = false;
        allowedBytes = Long.MAX_VALUE;
        chunksToDamage.set(0);
    }

    public void cutDataStreams() {
        closeAll(dataSockets);
    }

    public void cutEverything() {
        closeAll(allSockets);
    }

    /** Of the data streams. Short reads are not counted. */
    public long bytesCarried() {
        return dataBytes.get();
    }

    /** What each connection so far was for, from its dialer's hello. */
    public List<String> purposes() {
        return purposes;
    }

    public void stopListening() throws IOException {
        listener.close();
    }

    public int connectionsMade() {
        return connections.get();
    }

    private void acceptAll() {
        while (!listener.isClosed()) {
            try {
                Socket dialer = listener.accept();
                allSockets.add(dialer);
                Socket acceptor = new Socket(InetAddress.getLoopbackAddress(), targetPort);
                allSockets.add(acceptor);
                connections.incrementAndGet();
                AtomicBoolean isData = new AtomicBoolean();
                Threads.start("proxy", () -> relay(dialer, acceptor, isData));
                Threads.start("proxy", () -> relay(acceptor, dialer, isData));
            } catch (IOException closed) {
                // The loop's condition decides.
            }
        }
    }

    private void relay(Socket from, Socket to, AtomicBoolean isData) {
        byte[] chunk = new byte[64 << 10];
        try (from) {
            to.setTcpNoDelay(true);
            for (int count = from.getInputStream().read(chunk);
                    count >= 0;
                    count = from.getInputStream().read(chunk)) {
                // A stream names its purpose in its hello.
                Matcher purpose = PURPOSE.matcher(new String(chunk, 0, count < 1024 ? count : 0, UTF_8));
                boolean isHello = purpose.find();
                if (isHello && from.getLocalPort() == listener.getLocalPort()) {
                    purposes.add(purpose.group(1));
                }
                if (isHello && purpose.group(1).startsWith("tcp:")) {
                    isData.set(true);
                    dataSockets.add(from);
                }
                if (isData.get() && count >= 4096) {
                    interfere(chunk, count, to);
                }
                if (!isData.get() && count >= 4096 && damagesLongMessage.getAndSet(false)) {
                    chunk[count / 2] ^= 1;
                }
                while (frozen && !to.isClosed()) {
                    Threads.sleep(5);
                }
                damageIfAwaited(chunk, count);
                if (!deceived.contains(from)) {
                    to.getOutputStream().write(chunk, 0, count);
                }
            }
        } catch (IOException cut) {
            // The same as its end.
        }
        if (!deceived.contains(to)) {
            close(to);
        }
    }

    private void damageIfAwaited(byte[] chunk, int count) {
        byte[] awaited = bytesToDamage.get();
        int at =
                awaited == null ? -1 : new String(chunk, 0, count, ISO_8859_1).indexOf(new String(awaited, ISO_8859_1));
        if (awaited != null && at >= 0 && bytesToDamage.compareAndSet(awaited, null)) {
            chunk[at + awaited.length - 1] ^= 1;
        }
    }

    private void interfere(byte[] chunk, int count, Socket to) {
        dataBytes.addAndGet(count);
        while (dataBytes.get() > allowedBytes && !to.isClosed()) {
            Threads.sleep(5);
        }
        if (chunksToDamage.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
            chunk[count / 2] ^= 1;
        }
    }

    private static void closeAll(List<Socket> sockets) {
        for (Socket socket : List.copyOf(sockets)) {
            sockets.remove(socket);
            close(socket);
        }
    }

    private static void close(Socket socket) {
        try {
            socket.close();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cutEverything();
    }
}
