package dev.boltmem.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.LoggedEvents;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class TimersTest {
    private final Timers timers = new Timers("test");
    private final List<String> seen = new CopyOnWriteArrayList<>();

    @AfterEach
    void close() {
        timers.close();
    }

    /** Nothing that it schedules can run before it has returned. */
    private void onTheTimersThread(Runnable work) {
        timers.after(0, work);
        afterAllThatIsDueWithin(0);
    }

    private void afterAllThatIsDueWithin(long delayMs) {
        CompletableFuture<Void> reached = new CompletableFuture<>();
        timers.after(delayMs, () -> reached.complete(null));
        assertThat(reached).succeedsWithin(Eventually.PATIENCE);
    }

    @Test
    void aTaskNeverRunsEarly() {
        long start = System.nanoTime();
        afterAllThatIsDueWithin(50);
        assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(TimeUnit.MILLISECONDS.toNanos(50));
    }

    @Test
    void aCancelledTaskDoesNotRun() {
        onTheTimersThread(() -> {
            timers.after(1, () -> seen.add("cancelled")).cancel();
            timers.every(1, () -> seen.add("cancelled")).cancel();
            timers.after(1, () -> seen.add("kept"));
        });
        afterAllThatIsDueWithin(20);
        assertThat(seen).containsExactly("kept");
    }

    @Test
    void aDeadlineRunsOnlyIfItsFutureHasNotEnded() {
        onTheTimersThread(() -> {
            CompletableFuture<Void> met = new CompletableFuture<>();
            timers.deadline(met, 1, () -> seen.add("met"));
            met.completeExceptionally(new IllegalStateException());
            timers.deadline(met, 1, () -> seen.add("met before"));
            timers.deadline(new CompletableFuture<>(), 1, () -> seen.add("missed"));
        });
        afterAllThatIsDueWithin(20);
        assertThat(seen).containsExactly("missed");
    }

    @Test
    void aPeriodicTaskGoesOnAfterItThrows() {
        AtomicInteger runs = new AtomicInteger();
        timers.every(1, () -> {
            switch (runs.incrementAndGet()) {
                case 1 -> throw new IllegalStateException();
                case 2 -> throw new StackOverflowError();
                default -> {}
            }
        });
        Eventually.holds(() -> assertThat(runs).hasValueGreaterThan(2));
        assertThat(LoggedEvents.take()).containsExactly("A timer's task failed", "A timer's task failed");
    }
}
