package dev.boltmem.restart.keeper;

import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The keeper's process. It holds what a broker puts, and hands it all to the next one. */
public final class Keeper {
    private static final int CHECK_MS = 500;
    private static final int MAX_CALLERS = 16;

    private final Path path;
    private final Map<String, Item> items = new ConcurrentHashMap<>();
    /** A broker has it until all that it sent has been read, so the next one gets its last state. */
    private final Semaphore attachment = new Semaphore(1);

    private final Semaphore callers = new Semaphore(MAX_CALLERS);
    private NativeListener listener;
    private volatile Object fileKey;
    private volatile long deadlineNanos = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
    private volatile boolean released;

    private Keeper(Path path) throws IOException {
        this.path = path;
        listener = bind(path);
        fileKey = keyOf(path);
    }

    public static void main(String[] arguments) throws IOException {
        Os.startNewSession();
        Os.forbidCoreDumps();
        Keeper keeper = new Keeper(Path.of(arguments[0]));
        // An upgrade may overwrite the jar. This and the first broker's calls load every class that is needed later.
        List<Class<?>> unused = List.of(Item.class, NativeException.class);
        while (true) {
            keeper.run();
        }
    }

    private static NativeListener bind(Path path) throws IOException {
        NativeListener listener = NativeListener.at(path);
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
        return listener;
    }

    private static Object keyOf(Path path) throws IOException {
        return Files.readAttributes(path, BasicFileAttributes.class).fileKey();
    }

    private void run() {
        try {
            exitIfDue();
            acceptOne();
            if (!Files.exists(path)) {
                // A cleaner of /tmp has removed it.
                NativeListener earlier = listener;
                listener = bind(path);
                fileKey = keyOf(path);
                earlier.close();
            }
        } catch (IOException triedAgain) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(CHECK_MS));
        }
    }

    private void acceptOne() throws IOException {
        NativeSocket socket = listener.accept(CHECK_MS);
        if (socket != null && callers.tryAcquire()) {
            new Thread(() -> serve(socket), "boltmem-keeper").start();
        } else if (socket != null) {
            socket.close();
        }
    }

    private void serve(NativeSocket socket) {
        try (KeeperConnection caller = new KeeperConnection(socket, true)) {
            List<String> request = List.of(caller.receive(KeeperConnection.TIMEOUT_MS));
            if (request.equals(List.of(KeeperConnection.VERSION, "attach"))) {
                attach(caller);
            } else {
                released |= request.equals(List.of(KeeperConnection.VERSION, "release"));
                long secondsLeft = Math.max(0, TimeUnit.NANOSECONDS.toSeconds(deadlineNanos - System.nanoTime()));
                caller.send("status " + slabBytes() + " " + (attachment.availablePermits() == 0 ? -1 : secondsLeft));
                exitIfDue();
            }
        } catch (IOException | InterruptedException callerGone) {
            // It has been given nothing, or has said all that it will.
        } finally {
            callers.release();
        }
    }

    private void attach(KeeperConnection broker) throws InterruptedException {
        if (!attachment.tryAcquire(2L * KeeperConnection.TIMEOUT_MS, TimeUnit.MILLISECONDS)) {
            return;
        }
        Long graceMs = null;
        try {
            for (Item item : items.values()) {
                broker.put(item);
            }
            broker.send("end");
            while (true) {
                String[] words = next(broker);
                switch (words[0]) {
                    case "put" -> close(items.put(words[1], received(broker, words)));
                    case "drop" -> close(items.remove(words[1]));
                    case "grace" -> graceMs = Long.parseLong(words[1]);
                    default -> throw new EOFException("a later release's message");
                }
            }
        } catch (IOException brokerGone) {
            detach(graceMs);
        }
    }

    private static String[] next(KeeperConnection broker) throws IOException {
        while (true) {
            try {
                return broker.receive(Integer.MAX_VALUE);
            } catch (SocketTimeoutException idleForWeeks) {
                // Still attached.
            }
        }
    }

    private static Item received(KeeperConnection broker, String[] words) throws IOException {
        try {
            return broker.itemOf(words);
        } catch (IOException lost) {
            // With one missing, the next broker could reuse memory that is in use.
            Os.exitNow(1);
            throw lost;
        }
    }

    private static void close(@Nullable Item item) {
        if (item != null) {
            item.descriptor().close();
        }
    }

    /** A broker that refused to start has named no grace, and earns the memory no more time. */
    private void detach(@Nullable Long graceMs) {
        if (released || slabBytes() == 0) {
            exit();
        }
        if (graceMs != null) {
            deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(graceMs);
        }
        // These copies would otherwise hide the broker's end from its workers.
        items.values().stream()
                .filter(item -> item.name().startsWith(Item.CONNECTION))
                .forEach(item -> item.descriptor().endOutput());
        attachment.release();
    }

    private long slabBytes() {
        return items.values().stream()
                .filter(item -> item.name().startsWith(Item.SLAB))
                .mapToLong(Item::bytes)
                .sum();
    }

    private void exitIfDue() {
        if ((released || System.nanoTime() - deadlineNanos > 0) && attachment.tryAcquire()) {
            exit();
        }
    }

    /** A socket's file that is left behind tells the next broker that the keeper died. */
    private void exit() {
        try {
            if (fileKey.equals(keyOf(path))) {
                Files.delete(path);
            }
        } catch (IOException removedAlready) {
            // Nothing is left behind.
        } finally {
            Os.exitNow(0);
        }
    }
}
