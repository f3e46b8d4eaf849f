package dev.boltmem.worker;

import dev.boltmem.platform.NativeSocket;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Owner;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tells the next broker which workers may have views, and this one what they had from the last. */
public interface ConnectionRecorder {
    /** For a broker whose memory ends with it. */
    ConnectionRecorder NONE = new ConnectionRecorder() {};

    /** One thread at a time uses it. */
    interface Recorded {
        /** Takes the ids of the slabs in which it has holds. Call it before the worker hears of a new one. */
        default void update(Set<String> slabs) {}

        /** Call it before the socket is closed. Returns whether the owner has no other connection. */
        default boolean end() {
            return true;
        }
    }

    default Recorded addWorker(NativeSocket socket, Owner owner) {
        return new Recorded() {};
    }

    default Recorded addChild(NativeSocket pipe, Owner parent, Set<String> slabs) {
        return new Recorded() {};
    }

    /** A hold on a region from before the restart, even a deleted one. Null if its memory was not kept. */
    default @Nullable Hold holdAgain(String regionId, Holder holder) {
        return null;
    }
}
