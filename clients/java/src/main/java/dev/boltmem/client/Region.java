package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.http.Target;
import dev.boltmem.client.internal.session.Hold;
import dev.boltmem.client.internal.session.Session;
import dev.boltmem.client.internal.session.Windows;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A range of shared memory. Any number of threads may use it. Its getters are as of the last reply.
 *
 * <p>{@code read} and {@code write} copy: through shared memory on the broker's machine, and over HTTP elsewhere. A
 * {@link #window} shares the memory.
 */
public final class Region implements AutoCloseable {
    private final Client client;
    private final Object holdLock = new Object();
    private volatile JsonObject info;
    private volatile boolean closed;
    private volatile @Nullable Hold hold;

    Region(Client client, JsonObject info) {
        this.client = client;
        this.info = info;
    }

    Region(Client client, Session.Held held) {
        this(client, held.region());
        adopt(held.hold());
    }

    /** The broker's JSON, with {@code handle}, {@code owner} and {@code registrations} too. */
    public JsonObject info() {
        return info;
    }

    public String id() {
        return info.text("id");
    }

    public Optional<String> name() {
        return info.optionalText("name");
    }

    public String node() {
        return info.text("node");
    }

    public long size() {
        return info.number("size");
    }

    public Optional<String> dtype() {
        return info.optionalText("dtype");
    }

    public Optional<List<Long>> shape() {
        return info.has("shape") ? Optional.of(info.numbers("shape")) : Optional.empty();
    }

    public Map<String, String> labels() {
        return info.texts("labels");
    }

    public boolean isSealed() {
        return info.flag("sealed");
    }

    public long signalValue() {
        return info.number("signal");
    }

    public Optional<String> failure() {
        return info.optionalText("failure");
    }

    public Optional<Instant> expiresAt() {
        return info.optionalText("expiresAt").map(Instant::parse);
    }

    /** Why each missing registration is missing. */
    public Map<String, String> unavailable() {
        return info.texts("unavailable");
    }

    /** A window on the whole region, which must be under 2 GiB. */
    public ByteBuffer window() {
        if (size() > Integer.MAX_VALUE) {
            throw ApiException.invalid("Region " + ref() + " has " + size()
                    + " bytes, more than a ByteBuffer holds. Use window(offset, length).");
        }
        return window(0, (int) size());
    }

    /**
     * The region's own memory, little-endian, and read-only if the region is sealed by now. The window, and any buffer
     * made from it, stays valid and keeps the bytes from reuse for as long as it is reachable, even past {@link #close}.
     */
    public ByteBuffer window(long offset, int length) {
        checkBounds(offset, length);
        try (MappedBytes mapped = mapped(false)) {
            return Windows.open(mapped.hold(), 0, offset, length, isSealed());
        }
    }

    public byte[] read(long offset, int length) {
        checkBounds(offset, length);
        byte[] bytes = new byte[length];
        read(offset, ByteBuffer.wrap(bytes));
        return bytes;
    }

    /** Fills what remains of the buffer. */
    public void read(long offset, ByteBuffer target) {
        try (RegionBytes bytes = bytes(offset, target.remaining(), false)) {
            bytes.read(offset, target);
        }
    }

    /** An IOException is the stream's own. */
    public void readTo(long offset, long length, OutputStream out) throws IOException {
        try (RegionBytes bytes = bytes(offset, length, false)) {
            bytes.readTo(offset, length, out);
            recheckAfterStream(bytes);
        }
    }

    public void write(long offset, byte[] source) {
        write(offset, ByteBuffer.wrap(source));
    }

    /** Writes what remains of the buffer. */
    public void write(long offset, ByteBuffer source) {
        try (RegionBytes bytes = bytes(offset, source.remaining(), true)) {
            bytes.write(offset, source);
        }
    }

    /** An IOException is the stream's own, or says that it had fewer bytes. What came before it may have been written. */
    public void writeFrom(long offset, long length, InputStream in) throws IOException {
        try (RegionBytes bytes = bytes(offset, length, true)) {
            bytes.writeFrom(offset, length, in);
            recheckAfterStream(bytes);
        }
    }

    /** A region that is held can be refreshed even after it is deleted. */
    public Region refresh() {
        if (hold == null) {
            return await(Wait.NONE);
        }
        try (MappedBytes mapped = new MappedBytes(useHold())) {
            return update(mapped.hold().ask("describe"));
        }
    }

    /** Throws {@link ApiException.ConditionNotMet} if time runs out. */
    public Region await(Wait wait) {
        checkOpen();
        return update(client.awaitRegion(id(), peer(), wait));
    }

    /** Cancelling the future ends the wait. */
    public CompletableFuture<Region> awaitAsync(Wait wait) {
        return Background.supply(() -> await(wait), unused -> {});
    }

    /**
     * The bytes' digest, as {@code sha256:} and hex digits. It waits for the seal, and for the broker to work it out the
     * first time, and throws {@link ApiException.ConditionNotMet} if time runs out.
     */
    public String checksum(Duration timeout) {
        checkOpen();
        return client.awaitChecksum(id(), peer(), timeout);
    }

    /** Makes the region read-only for good. Windows that are out already cannot be changed, so stop writing to them. */
    public Region seal() {
        return post("seal", null);
    }

    /** Raises the region's counter, which never goes down. */
    public Region signal(long value) {
        return post("signal", JsonObject.EMPTY.with("value", value));
    }

    /** Marks the region failed for good, so that its waiters give up. */
    public Region fail(String reason) {
        return post("fail", JsonObject.EMPTY.with("reason", reason));
    }

    /** Sets the region to expire this long from now. */
    public Region renew(long ttlSeconds) {
        return post("renew", JsonObject.EMPTY.with("ttlSeconds", ttlSeconds));
    }

    /** Lets the region outlive the connection that made it, and with it the others: all of them, or none. */
    public Region keep(Region... others) {
        checkOpenHere();
        if (!info.has("owner") && Arrays.stream(others).noneMatch(other -> other.info.has("owner"))) {
            return this;
        }
        List<String> ids = Arrays.stream(others).map(Region::id).toList();
        update(client.session().ask("keep", naming().with("with", ids)));
        Arrays.stream(others).forEach(Region::refresh);
        return this;
    }

    /** Closes the region and deletes it. Windows stay valid, and its bytes are reused only after the last one. */
    public void delete() {
        client.check();
        close();
        if (client.isLocal() && peer() == null) {
            client.session().ask("delete", naming());
        } else {
            client.call("DELETE", Target.of("regions", id()).with("node", peer()), null);
        }
    }

    /** Drops the hold: at once, or when the last window has been collected. The region itself stays. */
    @Override
    public void close() {
        synchronized (holdLock) {
            closed = true;
            if (hold != null) {
                hold.close();
            }
        }
    }

    @Override
    public String toString() {
        return "Region " + ref() + " on " + node() + ", " + size() + " bytes" + (closed ? ", closed" : "");
    }

    private RegionBytes bytes(long offset, long length, boolean writing) {
        checkBounds(offset, length);
        return client.isLocal() ? mapped(writing) : new StreamedBytes(client, id());
    }

    MappedBytes mapped(boolean writing) {
        MappedBytes mapped = new MappedBytes(useHold());
        try {
            checkNotFailed(mapped.hold());
            if (writing && isSealed()) {
                throw ApiException.of("region_sealed", 409, "Region " + ref() + " is sealed, so it is read-only.");
            }
            return mapped;
        } catch (RuntimeException refused) {
            mapped.close();
            throw refused;
        }
    }

    /** A stream can take long. Over HTTP the broker itself breaks it off if the region fails meanwhile. */
    private void recheckAfterStream(RegionBytes bytes) {
        if (bytes instanceof MappedBytes mapped) {
            checkNotFailed(mapped.hold());
        }
    }

    /** Asks the broker, since another process may have sealed or failed the region. */
    private void checkNotFailed(Hold used) {
        update(used.ask("describe")).unlessFailed();
    }

    Region unlessFailed() {
        Optional<String> failure = failure();
        if (failure.isPresent()) {
            throw ApiException.of("region_failed", 410, "Region " + ref() + " has failed: " + failure.get());
        }
        return this;
    }

    /** The caller becomes one of the hold's users. */
    private Hold useHold() {
        synchronized (holdLock) {
            checkOpenHere();
            Hold used = hold != null
                    ? hold
                    : adopt(client.session().hold("open", naming()).hold());
            if (!used.users.tryAdd()) {
                throw closedError();
            }
            return used;
        }
    }

    private Hold adopt(Hold taken) {
        hold = taken;
        Background.onceUnreachable(this, taken::close);
        return taken;
    }

    private Region post(String action, @Nullable JsonObject body) {
        checkOpenHere();
        return update(client.call("POST", Target.of("regions", id()).then(action), body));
    }

    /** Replies to two threads can arrive in either order, but a seal, a signal and a failure never go back. */
    private synchronized Region update(JsonObject reply) {
        JsonObject merged = reply.with("sealed", reply.flag("sealed") || isSealed())
                .with("signal", Math.max(reply.number("signal"), signalValue()));
        info = failure().map(reason -> merged.with("failure", reason)).orElse(merged);
        return this;
    }

    private void checkBounds(long offset, long length) {
        checkOpenHere();
        if (offset < 0 || length < 0 || length > size() - offset) {
            throw ApiException.of(
                    "out_of_range",
                    416,
                    length + " bytes at offset " + offset + " do not lie within region " + ref() + ", which has "
                            + size() + ".");
        }
    }

    private void checkOpenHere() {
        checkOpen();
        if (peer() != null) {
            throw new NotLocalException(
                    "Region " + ref() + " is on node " + node() + ". Pull it, or connect to that node.");
        }
    }

    private void checkOpen() {
        client.check();
        if (closed) {
            throw closedError();
        }
    }

    private ClosedException closedError() {
        return new ClosedException("Region " + ref() + " is closed. Open it again.");
    }

    private @Nullable String peer() {
        return node().equals(client.node) ? null : node();
    }

    String ref() {
        return name().orElse(id());
    }

    private JsonObject naming() {
        return JsonObject.EMPTY.with("region", id());
    }
}
