package dev.boltmem.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.LoggedEvents;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SerialTest {
    private final Serial serial = new Serial();
    private final List<Object> seen = new ArrayList<>();

    @Test
    void aTaskThatATaskSubmitsRunsAfterIt() {
        serial.execute(() -> {
            serial.execute(() -> seen.add("second"));
            serial.execute(() -> seen.add("third"));
            seen.add("first");
        });
        assertThat(seen).containsExactly("first", "second", "third");
    }

    @Test
    void aLongChainDoesNotDeepenTheStack() {
        countDown(1_000_000);
        assertThat(seen).containsExactly("done");
    }

    private void countDown(int left) {
        serial.execute(left == 0 ? () -> seen.add("done") : () -> countDown(left - 1));
    }

    @Test
    void aBusyExecutorTakesATaskWithoutBlockingAndRunsItOnItsOwnThread() {
        serial.execute(() -> {
            CompletableFuture.runAsync(() -> serial.execute(() -> seen.add(Thread.currentThread())))
                    .join();
            assertThat(seen).isEmpty();
        });
        assertThat(seen).containsExactly(Thread.currentThread());
    }

    @Test
    void tasksOfManyThreadsNeedNoLockAndKeepEachThreadsOrder() throws InterruptedException {
        List<Thread> threads = IntStream.range(0, 4)
                .mapToObj(thread -> Threads.start(
                        "test",
                        () -> IntStream.range(0, 50_000).forEach(i -> serial.execute(() -> seen.add(4 * i + thread)))))
                .toList();
        for (Thread thread : threads) {
            thread.join();
        }
        IntStream.range(0, 4)
                .forEach(thread -> assertThat(
                                seen.stream().map(Integer.class::cast).filter(n -> n % 4 == thread))
                        .hasSize(50_000)
                        .isSorted());
    }

    @Test
    void aTaskThatThrowsIsLoggedAndTheRestRun() {
        serial.execute(() -> {
            serial.execute(() -> {
                throw new StackOverflowError();
            });
            serial.execute(() -> seen.add("queued"));
            throw new IllegalStateException();
        });
        serial.execute(() -> seen.add("later"));
        assertThat(seen).containsExactly("queued", "later");
        assertThat(LoggedEvents.take()).containsExactly("A task failed", "A task failed");
    }
}
