package dev.boltmem.region.http;

import dev.boltmem.common.Problem;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.Hold;
import dev.boltmem.web.ProblemResponses;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** An HTTP exchange with a hold, which ends with the exchange however that ends, and never during a copy. */
final class HeldStream implements AsyncListener {
    static final int CHUNK_BYTES = 64 << 10;

    final Hold hold;
    final HttpServletRequest request;
    final HttpServletResponse response;
    private final List<Runnable> cleanUps = new ArrayList<>();
    private @Nullable AsyncContext async;
    private boolean released;

    HeldStream(Hold hold, HttpServletRequest request, HttpServletResponse response) {
        this.hold = hold;
        this.request = request;
        this.response = response;
        cleanUps.add(hold::close);
    }

    synchronized void onRelease(Runnable cleanUp) {
        if (released) {
            cleanUp.run();
        } else {
            cleanUps.add(cleanUp);
        }
    }

    /** The stream may last as long as it moves: the connector's timeout ends one that stalls. */
    void goAsync() {
        hold.region().countUse();
        async = request.startAsync();
        async.setTimeout(0);
        async.addListener(this);
    }

    /** Lends a window on the region's bytes. */
    synchronized void access(long offset, int length, Consumer<ByteBuffer> copy) throws IOException {
        if (released) {
            throw new IOException("the exchange has ended");
        }
        copy.accept(RawMemory.view(hold.address(offset, length), length));
    }

    synchronized void release() {
        if (!released) {
            released = true;
            cleanUps.forEach(Runnable::run);
        }
    }

    /** Releases before it answers, so that the client's next call finds the write over. */
    void finish() {
        release();
        AsyncContext running;
        synchronized (this) {
            running = async;
            async = null;
        }
        if (running != null) {
            running.complete();
        }
    }

    /** Does nothing if the exchange has its answer already. */
    synchronized void answer(Problem problem) throws IOException {
        if (!released) {
            release();
            response.setHeader(HttpHeaders.CONNECTION, "close");
            ProblemResponses.write(response, problem);
            response.flushBuffer();
        }
    }

    void finishWith(Problem problem) throws IOException {
        answer(problem);
        finish();
    }

    @Override
    public void onComplete(AsyncEvent event) {
        release();
    }

    @Override
    public void onTimeout(AsyncEvent event) {
        finish();
    }

    @Override
    public void onError(AsyncEvent event) {
        finish();
    }

    @Override
    public void onStartAsync(AsyncEvent event) {}
}
