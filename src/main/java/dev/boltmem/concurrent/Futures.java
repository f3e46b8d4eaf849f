package dev.boltmem.concurrent;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Callbacks on futures that cannot fail unseen, as those of {@code whenComplete} do. */
public final class Futures {
    private Futures() {}

    public static <T> void then(CompletableFuture<T> future, Consumer<T> onValue, Consumer<Problem> onProblem) {
        run(future, (value, failure) -> {
            if (failure == null) {
                onValue.accept(value);
            } else {
                onProblem.accept(Problem.from(failure));
            }
        });
    }

    public static void onEnd(CompletableFuture<?> future, Runnable action) {
        run(future, (value, failure) -> action.run());
    }

    /** Gives what the work throws as the future's failure. */
    public static <T> CompletableFuture<T> attempt(Supplier<CompletableFuture<T>> work) {
        try {
            return work.get();
        } catch (RuntimeException failure) {
            return CompletableFuture.failedFuture(Problem.from(failure));
        }
    }

    /** Gives a value in the place of one kind of failure. */
    public static <T> CompletableFuture<T> recover(CompletableFuture<T> future, Code code, @Nullable T instead) {
        return future.exceptionally(failure -> {
            Problem problem = Problem.from(failure);
            if (problem.code() != code) {
                throw problem;
            }
            return instead;
        });
    }

    /** Runs work on a pool whose queue has room for all that its owner lets in, so that only closing rejects it. */
    public static <T> CompletableFuture<T> supply(Executor pool, Supplier<T> work) {
        try {
            return CompletableFuture.supplyAsync(work, pool);
        } catch (RejectedExecutionException closed) {
            return CompletableFuture.failedFuture(Problem.of(Code.SHUTTING_DOWN, "The broker is shutting down."));
        }
    }

    /** Waits for a future that has a deadline of its own, and throws its problem. */
    public static <T> T join(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException failure) {
            throw Problem.from(failure);
        }
    }

    /** What a controller returns: the value if it is there already, which saves Spring's async dispatch. */
    public static Object reply(CompletableFuture<?> future) {
        return future.isDone() ? join(future) : future;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private static <T> void run(CompletableFuture<T> future, BiConsumer<T, @Nullable Throwable> callback) {
        future.whenComplete((value, failure) -> {
            try {
                callback.accept(value, failure);
            } catch (RuntimeException | Error bug) {
                LoggerFactory.getLogger(Futures.class).error("A callback failed", bug);
            }
        });
    }
}
