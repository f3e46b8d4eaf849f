package dev.boltmem.client.internal.session;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.internal.concurrent.Background;
import java.lang.ref.PhantomReference;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** Buffers for callers. Java 17 cannot revoke one, so each keeps its hold until the collector finds it unreachable. */
public final class Windows {
    private static final Set<Lease> LEASES = ConcurrentHashMap.newKeySet();

    /** A window's use of a hold. */
    private static final class Lease extends PhantomReference<ByteBuffer> {
        private final Hold hold;

        Lease(ByteBuffer root, Hold hold) {
            super(root, null);
            this.hold = hold;
        }

        synchronized void end() {
            if (LEASES.contains(this)) {
                hold.users.remove();
                LEASES.remove(this);
            }
        }
    }

    private Windows() {}

    /** The caller is one of the hold's users, and has checked the bounds. */
    public static ByteBuffer open(Hold hold, int place, long offset, int length, boolean readOnly) {
        // Every slice, duplicate and typed view of a direct buffer refers to the first buffer, so watch that one.
        ByteBuffer root = hold.bytes(place, offset, length);
        Lease lease = new Lease(root, hold);
        hold.users.tryAdd();
        LEASES.add(lease);
        Background.onceUnreachable(root, lease::end);
        return readOnly ? root.asReadOnlyBuffer().order(root.order()) : root;
    }

    /** A full broker puts no pressure on the heap. So, as the JDK does for direct buffers, collect and try again. */
    public static <T> T reclaimingIfFull(Supplier<T> allocate) {
        boolean hadWindows = anyOpen();
        try {
            return allocate.get();
        } catch (ApiException.NoRoom full) {
            if (!hadWindows) {
                throw full;
            }
        }
        reclaim();
        return allocate.get();
    }

    public static boolean anyOpen() {
        return !LEASES.isEmpty();
    }

    /** Ends the leases of the windows that are unreachable by now. */
    public static void reclaim() {
        System.gc();
        // The cleaner's thread would do this too, but perhaps after the second try.
        LEASES.stream().filter(lease -> lease.refersTo(null)).forEach(Lease::end);
    }
}
