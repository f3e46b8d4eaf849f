package dev.boltmem.worker;

import dev.boltmem.common.Limits;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.Poller;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Outbox;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** The connections that start and await transfers. Each has a thread only while its requests keep coming. */
final class TransferConnections implements AutoCloseable {
    private static final int MAX_THREADS = 256;
    private static final int IDLE_MS = 50;

    private final OpenSockets open = new OpenSockets("connections for transfers", Limits.WORKERS);
    private final Semaphore threads = new Semaphore(MAX_THREADS);
    private final IdleSockets idle;
    private final TransferCalls calls;

    TransferConnections(IdleSockets idle, TransferCalls calls) {
        this.idle = idle;
        this.calls = calls;
    }

    void add(NativeSocket socket, byte[] welcome) {
        open.add(socket);
        new Outbox(socket, reason -> {}).send(welcome);
        awaitRequest(socket);
    }

    private void awaitRequest(NativeSocket socket) {
        idle.watch(socket, () -> {
            if (!takeThread()) {
                awaitRequest(socket);
                return;
            }
            try {
                Threads.start("worker", () -> answerUntilIdle(socket));
            } catch (OutOfMemoryError noThread) {
                threads.release();
                open.removeAndClose(socket);
                throw noThread;
            }
        });
    }

    private boolean takeThread() {
        try {
            return threads.tryAcquire(IDLE_MS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private void answerUntilIdle(NativeSocket socket) {
        try {
            Poller poller = new Poller(1);
            do {
                Requests.answerNext(socket, request -> Requests.reply(socket, request, serve(request), null));
                socket.busyPoll(Requests.BUSY_POLL_MICROS);
            } while (!threads.hasQueuedThreads() && poller.await(List.of(socket), IDLE_MS));
            awaitRequest(socket);
        } catch (IOException | RuntimeException | Error failure) {
            Requests.sendFinalError(socket, failure);
            open.removeAndClose(socket);
        } finally {
            threads.release();
        }
    }

    /** A start is answered after one round trip, which is over sooner than this thread would wake. */
    private Object serve(Message request) {
        CompletableFuture<?> reply = calls.serve(request);
        long awakeNanos = request.op().equals("start") ? TimeUnit.MICROSECONDS.toNanos(Requests.BUSY_POLL_MICROS) : 0;
        for (long start = System.nanoTime(); !reply.isDone() && System.nanoTime() - start < awakeNanos; ) {
            Os.yieldProcessor();
        }
        return Futures.join(reply);
    }

    @Override
    public void close() {
        open.close();
    }
}
