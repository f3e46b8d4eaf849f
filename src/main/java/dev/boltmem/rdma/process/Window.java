package dev.boltmem.rdma.process;

import java.io.IOException;

/** One direction's requests that are posted and not complete, within the device's depth and the staging slots. */
final class Window {
    private final int depthFrames;
    private final long slotsAddress;
    private final int slots;
    private final int messageBytes;
    private final long lkey;
    /** For each posted request, oldest first, in a ring: its staging slot's address, or 0 if it is direct. */
    private final long[] stagedAt;

    private long posted;
    private long completed;
    private int framesInFlight;
    private long slotsTaken;
    private long slotsReturned;

    Window(int grantedFrames, Staging staging, int half, int messageBytes) {
        this.depthFrames = (int) Math.min(grantedFrames, staging.halfBytes() / LinkProtocol.FRAME_BYTES);
        this.slotsAddress = staging.memory().address() + half * staging.halfBytes();
        this.slots = (int) (staging.halfBytes() / messageBytes);
        this.messageBytes = messageBytes;
        this.lkey = staging.lkey();
        stagedAt = new long[depthFrames];
    }

    int depthFrames() {
        return depthFrames;
    }

    long stagingLkey() {
        return lkey;
    }

    boolean isEmpty() {
        return posted == completed;
    }

    boolean hasRoom(int frames, boolean direct) {
        return framesInFlight + frames <= depthFrames && (direct || slotsTaken - slotsReturned < slots);
    }

    /** The number of the next request to be posted. */
    long nextId() {
        return posted;
    }

    /** Returns the request's staging address, or 0 if it is direct. */
    long post(int frames, boolean direct) {
        long address = direct ? 0 : slotsAddress + slotsTaken++ % slots * messageBytes;
        stagedAt[(int) (posted++ % depthFrames)] = address;
        framesInFlight += frames;
        return address;
    }

    /** Returns what {@link #post} did for the oldest request, which this must be. */
    long complete(long id, int frames) throws IOException {
        if (isEmpty() || id != completed) {
            throw new IOException("the device completed request " + id + " when " + completed + " was next");
        }
        long address = stagedAt[(int) (completed++ % depthFrames)];
        framesInFlight -= frames;
        slotsReturned += address == 0 ? 0 : 1;
        return address;
    }
}
