package dev.boltmem.app;

import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import java.util.concurrent.atomic.AtomicBoolean;

/** Runs once when an asynchronous request is over, however it ends and however often it is suspended. */
class WhenComplete implements AsyncListener {
    private final Runnable action;
    private final AtomicBoolean done = new AtomicBoolean();

    WhenComplete(Runnable action) {
        this.action = action;
    }

    @Override
    public void onComplete(AsyncEvent event) {
        if (!done.getAndSet(true)) {
            action.run();
        }
    }

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onError(AsyncEvent event) {}
}
