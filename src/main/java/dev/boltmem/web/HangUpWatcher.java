package dev.boltmem.web;

import dev.boltmem.concurrent.Timers;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.DeferredResultProcessingInterceptor;

/** Looks at the connections of waiting calls, which Tomcat does not read until it has the reply. */
@Component
final class HangUpWatcher implements DeferredResultProcessingInterceptor, AutoCloseable {
    private static final long CHECK_PERIOD_MS = 1000;

    private final Map<DeferredResult<?>, HangUp> watched = new ConcurrentHashMap<>();
    private final Timers timers = new Timers("hang-ups");

    HangUpWatcher() {
        timers.every(CHECK_PERIOD_MS, () -> watched.values().forEach(HangUp::check));
    }

    @Override
    public <T> void preProcess(NativeWebRequest request, DeferredResult<T> reply) {
        if (request.getAttribute(HangUp.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST) instanceof HangUp hangUp) {
            watched.put(reply, hangUp);
        }
    }

    @Override
    public <T> void postProcess(NativeWebRequest request, DeferredResult<T> reply, @Nullable Object result) {
        afterCompletion(request, reply);
    }

    @Override
    public <T> void afterCompletion(NativeWebRequest request, DeferredResult<T> reply) {
        watched.computeIfPresent(reply, (same, hangUp) -> {
            hangUp.stopWatching();
            return null;
        });
    }

    @Override
    public void close() {
        timers.close();
    }
}
