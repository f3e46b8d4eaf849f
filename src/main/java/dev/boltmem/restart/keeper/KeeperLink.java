package dev.boltmem.restart.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.process.ChildJvm;
import dev.boltmem.worker.SocketFile;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A broker's connection to its keeper, which it replaces if it dies. Only the end of the process closes it, so the next
 * broker gets nothing while a thread of this one can still write.
 */
public final class KeeperLink {
    private static final Logger LOG = LoggerFactory.getLogger(KeeperLink.class);
    private static final int START_MS = 60_000;
    private static final int POLL_MS = 10;
    private static final int RETRY_MS = 5000;

    private final Path path;
    private final Map<String, Item> items = new LinkedHashMap<>();
    private final boolean earlierKeeperDied;
    private volatile @Nullable KeeperConnection keeper;
    private Duration grace = Duration.ZERO;

    /** Takes what a waiting keeper has, if there is one. Nothing changes there until something is put or dropped. */
    public KeeperLink(Path brokerSocket) throws IOException {
        path = KeeperStatus.pathBeside(brokerSocket);
        keeper = SocketFile.isListening(path) ? takeOver() : null;
        earlierKeeperDied = keeper == null && Files.exists(path);
    }

    /** Null if the keeper has just exited. */
    private @Nullable KeeperConnection takeOver() throws IOException {
        try {
            return attach(items);
        } catch (SocketTimeoutException | ProtocolException unusable) {
            throw new IOException("The keeper at " + path + " cannot be used: " + Text.causeOf(unusable), unusable);
        } catch (IOException exited) {
            items.values().forEach(item -> item.descriptor().close());
            items.clear();
            Threads.sleep(100);
            if (SocketFile.isListening(path)) {
                throw new IOException(
                        "The keeper at " + path + " refused this broker: " + Text.causeOf(exited), exited);
            }
            return null;
        }
    }

    private KeeperConnection attach(Map<String, Item> into) throws IOException {
        KeeperConnection connection = KeeperConnection.open(path, "attach");
        try {
            String[] words = connection.receive(KeeperConnection.TIMEOUT_MS);
            while (words[0].equals("put")) {
                into.put(words[1], connection.itemOf(words));
                words = connection.receive(KeeperConnection.TIMEOUT_MS);
            }
            return connection;
        } catch (IOException failure) {
            connection.close();
            throw failure;
        }
    }

    public boolean earlierKeeperDied() {
        return earlierKeeperDied;
    }

    public synchronized Map<String, Item> items() {
        return Map.copyOf(items);
    }

    /** Null while another keeper is being started. */
    public @Nullable Long keeperPid() {
        KeeperConnection current = keeper;
        return current == null ? null : current.remotePid;
    }

    /** From now on there is a keeper, and it waits this long for the next broker. */
    public void start(Duration grace) throws IOException {
        synchronized (this) {
            this.grace = grace;
            send(connection -> connection.send("grace " + grace.toMillis()));
        }
        if (keeper == null) {
            startKeeper();
        }
        Threads.start("keeper-watch", this::watch);
    }

    /** The descriptor must stay open until it is dropped. The keeper has it even if this process is killed next. */
    public synchronized void put(Item item) {
        items.put(item.name(), item);
        send(connection -> connection.put(item));
    }

    public synchronized void drop(String name) {
        if (items.remove(name) != null) {
            send(connection -> connection.send("drop " + name));
        }
    }

    private interface Sending {
        void to(KeeperConnection connection) throws IOException;
    }

    private void send(Sending sending) {
        KeeperConnection current = keeper;
        try {
            if (current != null) {
                sending.to(current);
            }
        } catch (IOException failure) {
            discard(current, failure);
        }
    }

    /** A keeper that has missed something must not hand on the rest. */
    private synchronized void discard(@Nullable KeeperConnection failed, IOException why) {
        if (failed != null && failed.equals(keeper)) {
            LOG.warn("Replacing the keeper, process {}: {}", failed.remotePid, Text.causeOf(why));
            if (!(why instanceof EOFException) && failed.remotePid > 0) {
                ProcessHandle.of(failed.remotePid).ifPresent(ProcessHandle::destroyForcibly);
            }
            keeper = null;
            failed.close();
        }
    }

    private void watch() {
        while (true) {
            KeeperConnection current = keeper;
            try {
                if (current == null) {
                    startKeeper();
                } else {
                    awaitEnd(current);
                }
            } catch (IOException failure) {
                LOG.warn("A restart would lose every region now. {}", Text.sentence(Text.causeOf(failure)));
                Threads.sleep(RETRY_MS);
            }
        }
    }

    private void awaitEnd(KeeperConnection current) {
        try {
            current.receive(Integer.MAX_VALUE);
        } catch (SocketTimeoutException idleForWeeks) {
            // Still there.
        } catch (IOException ended) {
            discard(current, ended);
        }
    }

    private void startKeeper() throws IOException {
        Files.deleteIfExists(path);
        List<String> options = List.of("-XX:TieredStopAtLevel=1");
        Process process = new ProcessBuilder(ChildJvm.command(Keeper.class, options, List.of(path.toString())))
                .redirectErrorStream(true)
                .start();
        try (var output = process.getInputStream()) {
            process.getOutputStream().close();
            for (int waitedMs = 0; !SocketFile.isListening(path); waitedMs += POLL_MS) {
                if (!process.isAlive() || waitedMs > START_MS || !Threads.sleep(POLL_MS)) {
                    String said = new String(output.readNBytes(output.available()), UTF_8);
                    throw new IOException("The keeper did not start at " + path + ": "
                            + said.lines().findFirst().orElse("it said nothing"));
                }
            }
            handOver(attach(new LinkedHashMap<>()));
        } catch (IOException failure) {
            process.destroyForcibly();
            throw failure;
        }
    }

    /** The record goes last: without it, the next broker takes nothing. */
    private synchronized void handOver(KeeperConnection fresh) throws IOException {
        try {
            fresh.send("grace " + grace.toMillis());
            for (Item item : items.values().stream()
                    .sorted(Comparator.comparing(each -> each.name().equals(Item.RECORD)))
                    .toList()) {
                fresh.put(item);
            }
            keeper = fresh;
        } catch (IOException failure) {
            fresh.close();
            throw failure;
        }
    }
}
