package dev.boltmem.platform;

import java.io.IOException;

/** Both directions of a connection. Neither call consumes its vector, and each returns 0 if its time ran out. */
interface ByteStream {
    long read(IoVector into, int timeoutMs) throws IOException;

    /** After a 0, the next call must offer the same bytes first. */
    long write(IoVector from, int timeoutMs) throws IOException;
}
