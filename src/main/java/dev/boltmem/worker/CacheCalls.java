package dev.boltmem.worker;

import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.wire.Message;
import java.util.Set;

/** Serves a worker's requests to the prefix cache, whose ops start with {@code cache.}. */
@FunctionalInterface
public interface CacheCalls {
    /** The holds of the worker that asks. */
    interface Worker {
        Holder holder();

        void checkRoomForHold();

        /** Returns the number under which the worker releases it. It stands for entries in these slabs. */
        long add(Hold hold, Set<String> slabIds);

        Hold get(long number);
    }

    /** Runs on the worker's own thread, and may block. */
    Object serve(Message request, Worker worker);
}
