package dev.boltmem.region.http;

import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.stereotype.Component;

/** Knows the uploads that have no answer yet, so that a shutdown can give them one. */
@Component
public final class RunningUploads {
    private static final long POLL_MS = 20;

    private final Set<HeldStream> running = ConcurrentHashMap.newKeySet();

    void add(HeldStream upload) {
        running.add(upload);
        upload.onRelease(() -> running.remove(upload));
    }

    /** Gives them this long to finish, and answers the rest with the problem. Their regions may outlive the broker. */
    public void drain(long timeoutMs, Problem why) {
        for (long waited = 0; waited < timeoutMs && !running.isEmpty(); waited += POLL_MS) {
            Threads.sleep(POLL_MS);
        }
        for (HeldStream upload : running) {
            upload.hold.region().failUnlessSealed("The broker stopped during an upload to it.");
            try {
                upload.finishWith(why);
            } catch (IOException | IllegalStateException clientGone) {
                // The server ends that exchange itself.
            }
        }
    }
}
