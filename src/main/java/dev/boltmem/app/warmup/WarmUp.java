package dev.boltmem.app.warmup;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.turbo.TurboFilter;
import ch.qos.logback.core.spi.FilterReply;
import dev.boltmem.app.Broker;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.config.BoltmemProperties;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.stereotype.Component;

/** Once the broker is ready, makes a slab, has the JVM compile the paths of calls and transfers, and makes the class archives. */
@Component
final class WarmUp implements ApplicationListener<ApplicationReadyEvent>, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WarmUp.class);
    private static final long STOP_MS = 2000;
    private static final long LAST_LOGS_MS = 500;

    private final Broker broker;
    private final boolean enabled;
    private final ThreadGroup threads = new ThreadGroup("boltmem-warm-up");
    private final CompletableFuture<Void> over = new CompletableFuture<>();
    private volatile @Nullable Thread thread;

    WarmUp(Broker broker, BoltmemProperties properties) {
        this.broker = broker;
        this.enabled = properties.warmUp();
    }

    @Override
    public void onApplicationEvent(ApplicationReadyEvent ready) {
        if (enabled) {
            Thread started = new Thread(threads, this::run, threads.getName());
            started.setDaemon(true);
            thread = started;
            started.start();
        }
    }

    private void run() {
        Path scratch = Path.of(broker.settings.socket() + ".warm-up");
        try {
            broker.allocator.makeFirstSlab();
            long rounds = practise(scratch);
            if (Thread.currentThread().isInterrupted()) {
                return;
            }
            // The start and the practice have grown the heap, all of which would become resident in time.
            System.gc();
            LOG.info("Warmed up with {} rounds of calls", rounds);
            Path archives = ClassArchives.wanted();
            if (archives != null && ClassArchives.make(archives, scratch)) {
                LOG.info(
                        "Commands and later starts will be quicker, with the class archives in {}",
                        archives.normalize());
            }
        } catch (IOException | RuntimeException failure) {
            if (!Thread.currentThread().isInterrupted()) {
                LOG.info("The warm-up did not finish, which costs only speed: {}", Text.causeOf(failure));
            }
        } finally {
            over.complete(null);
        }
    }

    private long practise(Path scratch) throws IOException {
        TurboFilter quiet = new OthersOnly();
        LoggerContext logs = (LoggerContext) LoggerFactory.getILoggerFactory();
        logs.addTurboFilter(quiet);
        try {
            return PracticeCalls.run(scratch, broker.settings.tcpSendfile());
        } finally {
            // Their threads log as they end, a moment after the brokers have closed. A broker that stops keeps the
            // filter.
            if (Threads.sleep(LAST_LOGS_MS)) {
                logs.getTurboFilterList().remove(quiet);
            }
        }
    }

    /** What the practice brokers log would read as news of the real one. Their threads all descend from ours. */
    private final class OthersOnly extends TurboFilter {
        @Override
        public FilterReply decide(
                Marker marker,
                ch.qos.logback.classic.Logger logger,
                Level level,
                String format,
                Object[] arguments,
                Throwable thrown) {
            boolean isPractice = threads.equals(Thread.currentThread().getThreadGroup());
            return isPractice ? FilterReply.DENY : FilterReply.NEUTRAL;
        }
    }

    /** So that its files are removed and its child processes end. */
    @Override
    public void close() {
        Thread running = thread;
        if (running != null) {
            running.interrupt();
            Threads.awaitEnd(over, STOP_MS);
        }
    }
}
