package dev.boltmem.gpu;

import dev.boltmem.memory.Slab;
import java.io.IOException;
import java.util.function.LongFunction;

/** One of Apple's ways to wrap memory, loaded and ready. */
interface Framework {
    /** A wrapped slab. {@code detailsAt} gives the JSON of a region at that offset. */
    record View(LongFunction<Object> detailsAt, Runnable release) {}

    /** The view has been proved to share the slab's pages. A failure's message ends with the remedy. */
    View wrap(Slab slab) throws IOException;

    /** What {@code GET /devices} shows. Makes no native call. */
    Object report(int wrappedSlabs);

    void close();
}
