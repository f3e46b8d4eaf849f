package dev.boltmem.gpu;

import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Registrar;
import dev.boltmem.memory.Registration;
import dev.boltmem.memory.RegistrationMetrics;
import dev.boltmem.memory.RegistrationMetrics.Outcome;
import dev.boltmem.memory.Slab;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps each slab's view, or the reason that it has none. Native calls take the lock; readers never do. */
abstract class FrameworkRegistrar implements Registrar, AutoCloseable {
    interface Loader {
        /** A failure's message is shown as it is, and ends with the remedy. */
        Framework load() throws IOException;
    }

    private static final Logger LOG = LoggerFactory.getLogger(FrameworkRegistrar.class);

    private final String kind;
    private final RegistrationMetrics metrics;
    private final Map<Slab, Framework.View> views = new ConcurrentHashMap<>();
    private final Map<Slab, String> refusals = new ConcurrentHashMap<>();
    private volatile @Nullable Framework framework;
    private volatile String absence = "The broker is shutting down.";

    FrameworkRegistrar(String kind, MeterRegistry meters, Loader loader) {
        this.kind = kind;
        this.metrics = new RegistrationMetrics(meters, kind);
        try {
            framework = loader.load();
        } catch (IOException missing) {
            absence = Text.causeOf(missing);
        }
    }

    @Override
    public String kind() {
        return kind;
    }

    @Override
    public synchronized void register(Slab slab) {
        long start = System.nanoTime();
        Outcome outcome = wrap(slab);
        metrics.record(outcome, System.nanoTime() - start);
    }

    private Outcome wrap(Slab slab) {
        Framework loaded = framework;
        if (loaded == null) {
            return Outcome.UNAVAILABLE;
        }
        try {
            views.put(slab, loaded.wrap(slab));
            return Outcome.SUCCEEDED;
        } catch (IOException refused) {
            String reason = "The slab of " + Sizes.format(slab.size()) + " was not wrapped: " + refused.getMessage();
            refusals.put(slab, reason);
            LOG.warn("No {} registration for {}. {}", kind, slab.id(), reason);
            return Outcome.FAILED;
        }
    }

    @Override
    public synchronized void unregister(Slab slab) {
        refusals.remove(slab);
        Framework.View view = views.remove(slab);
        if (view != null) {
            view.release().run();
        }
    }

    @Override
    public Registration describe(Range range, long size) {
        Framework.View view = views.get(range.slab());
        if (view != null) {
            return Registration.of(view.detailsAt().apply(range.offset()));
        }
        return Registration.unavailable(
                framework == null ? absence : refusals.getOrDefault(range.slab(), "The slab has been retired."));
    }

    @Override
    public @Nullable String unavailable() {
        return framework == null ? absence : null;
    }

    @Override
    public @Nullable Object devices() {
        Framework loaded = framework;
        return loaded == null ? null : loaded.report(views.size());
    }

    @Override
    public synchronized void close() {
        Framework loaded = framework;
        if (loaded != null) {
            framework = null;
            views.keySet().forEach(this::unregister);
            loaded.close();
        }
    }
}
