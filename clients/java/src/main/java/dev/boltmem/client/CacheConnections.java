package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import java.time.Duration;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The prefix cache's own connections, and what it does when they fail. A lookup blocks its connection, so each running
 * call has one to itself. They are made anew after a restart of the broker.
 */
final class CacheConnections {
    /** How long the broker may be silent, beyond a lookup's timeout. Computing the prompt is the alternative. */
    static final Duration PATIENCE = Duration.ofSeconds(5);

    private static final int MAX_IDLE = 16;

    private final ConnectOptions options;
    private final ConnectOptions impatient;
    private final Deque<Client> idle = new ConcurrentLinkedDeque<>();
    private final AtomicBoolean probing = new AtomicBoolean();
    private final AtomicBoolean warned = new AtomicBoolean();
    private volatile boolean silent;
    private volatile boolean closed;

    CacheConnections(ConnectOptions options) {
        this.options = options;
        this.impatient = options.resolvedTimeout().compareTo(PATIENCE) > 0 ? options.timeout(PATIENCE) : options;
    }

    /** Returns null if the broker cannot be reached. The caller puts the connection back. */
    @Nullable
    Client take() {
        checkOpen();
        if (silent) {
            probe();
            return null;
        }
        for (Client client = idle.pollFirst(); client != null; client = idle.pollFirst()) {
            try {
                client.check();
                return client;
            } catch (BrokerGoneException gone) {
                discard(client);
            }
        }
        return attempt(() -> Client.connect(impatient)).orElse(null);
    }

    void putBack(Client client) {
        if (idle.size() >= MAX_IDLE) {
            discard(client);
            return;
        }
        idle.addFirst(client);
        if (closed) {
            close();
        }
    }

    /** The arguments have been checked, so any failure is the broker's, and gives nothing. */
    <T> Optional<T> attempt(Supplier<T> call) {
        try {
            return Optional.of(call.get());
        } catch (BoltmemException fault) {
            if (fault instanceof DeadlineException) {
                silent = true;
            }
            if (!warned.getAndSet(true)) {
                System.getLogger(PrefixCache.class.getName())
                        .log(
                                System.Logger.Level.WARNING,
                                "A fault made the prefix cache miss. Later ones are not logged. " + fault.getMessage());
            }
            return Optional.empty();
        }
    }

    /** For calls that may take long, and whose failures the caller sees. */
    Broker connectPatiently() {
        checkOpen();
        return Broker.connect(options.local(false));
    }

    /** Asks a silent broker from another thread, so that only the first call waits for it in vain. */
    private void probe() {
        if (probing.compareAndSet(false, true)) {
            Background.run(() -> {
                try {
                    putBack(Client.connect(impatient));
                    silent = false;
                } catch (BoltmemException stillAway) {
                    // The next call asks again.
                } finally {
                    probing.set(false);
                }
            });
        }
    }

    /** Closing waits for the broker, which the cache's callers must not. */
    private static void discard(Client client) {
        Background.run(client::close);
    }

    private void checkOpen() {
        if (closed) {
            throw new ClosedException("The connection to the broker is closed. Call Broker.connect() again.");
        }
    }

    void close() {
        closed = true;
        for (Client client = idle.pollFirst(); client != null; client = idle.pollFirst()) {
            discard(client);
        }
    }
}
