package dev.boltmem.rdma.process;

import dev.boltmem.platform.NativeException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One direction's requests that are posted and not complete, within the device's depth and the staging slots. */
final class Window {
    private final long slotsAddress;
    private final int slots;
    private final int messageBytes;
    private final long lkey;
    /** For each posted request, oldest first, in a ring: its staging slot's address, or 0 if it is direct. */
    private final long[] stagedAt;

    private int depthFrames;
    private long posted;
    private long completed;
    private int framesInFlight;
    private long slotsTaken;
    private long slotsReturned;

    Window(Wiring wiring, int half) {
        Staging staging = wiring.staging();
        depthFrames = wiring.windowFrames();
        messageBytes = wiring.messageBytes();
        slotsAddress = staging.memory().address() + half * staging.halfBytes();
        slots = (int) (staging.halfBytes() / messageBytes);
        lkey = staging.lkey();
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

    /** The address of the next request's staging slot. */
    long nextSlot() {
        return slotsAddress + slotsTaken % slots * messageBytes;
    }

    /** Call once the device has taken the next request. */
    void add(int frames, boolean direct) {
        stagedAt[(int) (posted++ % stagedAt.length)] = direct ? 0 : nextSlot();
        slotsTaken += direct ? 0 : 1;
        framesInFlight += frames;
    }

    /**
     * Learns from a refused post, so that the next try can pass, or else throws it. A Mac may refuse an MR that was
     * made after its queue pair, and may take fewer frames than it granted.
     */
    void adaptTo(NativeException refusal, @Nullable MappedSlab postedFrom) throws NativeException {
        if (refusal.is("EFAULT") && postedFrom != null) {
            postedFrom.stageFromNowOn(refusal);
        } else if (refusal.is("ENOMEM") && !isEmpty()) {
            depthFrames = Math.max(framesInFlight, messageBytes / LinkProtocol.FRAME_BYTES);
        } else {
            throw refusal;
        }
    }

    /** Returns the staging slot of the oldest request, which this must be, or 0 if it was direct. */
    long complete(long id, int frames) throws IOException {
        if (isEmpty() || id != completed) {
            throw new IOException("the device completed request " + id + " when " + completed + " was next");
        }
        long address = stagedAt[(int) (completed++ % stagedAt.length)];
        framesInFlight -= frames;
        slotsReturned += address == 0 ? 0 : 1;
        return address;
    }
}
