package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;

/** Checks that the threads and descriptors of this JVM's connections go back to where they were. */
public final class ConnectionLeaks {
    /** For a slab, and for HTTP connections that are kept alive. A leak in a fuzzer's rounds is far above it. */
    private static final int SPARE_DESCRIPTORS = 8;

    private final int threads = connectionThreads().size();
    private final long descriptors = descriptors();

    public void assertNone() {
        Eventually.holds(() -> {
            assertThat(connectionThreads()).hasSizeLessThanOrEqualTo(threads);
            assertThat(descriptors()).isLessThanOrEqualTo(descriptors + SPARE_DESCRIPTORS);
        });
    }

    private static List<String> connectionThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.matches("(?s)boltmem-(peer|tcp|tunnel|worker|outbox|call-back).*"))
                .toList();
    }

    private static long descriptors() {
        return ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getOpenFileDescriptorCount();
    }
}
