package dev.boltmem.restart;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keys and JSON values in shared memory, as docs/protocols.md lays them out. A write makes no system call, and a kill at
 * any moment leaves all of it or none: entries are appended, and then one word moves the end.
 */
final class Journal {
    /** A null value removes the key. */
    record Change(String key, @Nullable Object value) {}

    static final int VERSION = 1;

    private static final Logger LOG = LoggerFactory.getLogger(Journal.class);
    private static final VarHandle INT = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final ByteBuffer MAGIC = ByteBuffer.wrap("BOLTKEEP".getBytes(UTF_8));
    private static final int VERSION_AT = 8;
    private static final int END_AT = 12;
    private static final int HEADER_BYTES = 16;
    private static final int LENGTHS_BYTES = 2 * Integer.BYTES;
    private static final long MIN_BYTES = 4 * Sizes.MIB;
    private static final long MAX_BYTES = 2 * Sizes.GIB - Slab.PAGE_BYTES;

    private final Consumer<@Nullable SharedMemory> onMove;
    private final Map<String, Integer> offsets = new LinkedHashMap<>();
    private @Nullable SharedMemory memory;
    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private int end;
    private volatile @Nullable String problem;

    /** {@code onMove} gets each new memory before it is relied on, and null if there is none to be had. */
    Journal(Consumer<@Nullable SharedMemory> onMove) {
        this.onMove = onMove;
    }

    /** Goes on with an earlier broker's journal. The message of a failure is a clause. */
    synchronized void open(SharedMemory earlier) throws IOException {
        ByteBuffer found = bytesOf(earlier);
        if (!found.slice(0, MAGIC.limit()).equals(MAGIC)) {
            throw new IOException("it does not start as a record does");
        }
        if (found.getInt(VERSION_AT) != VERSION) {
            throw new IOException("it has version %d, and this release reads version %d"
                    .formatted(found.getInt(VERSION_AT), VERSION));
        }
        bytes = found;
        end = found.getInt(END_AT);
        if (end < HEADER_BYTES || end > found.limit()) {
            throw new IOException("its end, byte " + end + ", lies outside it");
        }
        for (int at = HEADER_BYTES; at < end; at += lengthAt(at)) {
            if (end - at < LENGTHS_BYTES
                    || Math.min(keyLengthAt(at), valueLengthAt(at)) < 0
                    || (long) keyLengthAt(at) + valueLengthAt(at) > end - at - LENGTHS_BYTES) {
                throw new IOException("the entry at byte " + at + " is damaged");
            }
            index(new String(read(at + LENGTHS_BYTES, keyLengthAt(at)), UTF_8), at);
        }
        memory = earlier;
    }

    /** The values whose keys start so, by the rest of their keys. */
    synchronized <T> Map<String, T> all(String prefix, Class<T> type) throws IOException {
        Map<String, T> values = new LinkedHashMap<>();
        for (Map.Entry<String, Integer> each : offsets.entrySet()) {
            if (each.getKey().startsWith(prefix)) {
                int at = each.getValue();
                byte[] json = read(at + LENGTHS_BYTES + keyLengthAt(at), valueLengthAt(at));
                try {
                    values.put(each.getKey().substring(prefix.length()), Message.parse(json, 0, type));
                } catch (Problem damaged) {
                    throw new IOException("the entry at byte " + at + " is damaged. " + damaged.detail(), damaged);
                }
            }
        }
        return values;
    }

    void put(String key, Object value) {
        write(List.of(new Change(key, value)));
    }

    void remove(String key) {
        write(List.of(new Change(key, null)));
    }

    /** It never fails: a journal that cannot grow is given up, and the broker serves on without one. */
    synchronized void write(List<Change> changes) {
        if (problem != null) {
            return;
        }
        List<byte[]> parts = new ArrayList<>();
        long needed = 0;
        for (Change change : changes) {
            byte[] key = change.key().getBytes(UTF_8);
            byte[] value = change.value() == null ? new byte[0] : Json.MAPPER.writeValueAsBytes(change.value());
            parts.addAll(List.of(key, value));
            needed += LENGTHS_BYTES + key.length + value.length;
        }
        if (needed >= bytes.limit() - end && !compact(needed)) {
            return;
        }
        for (int i = 0; i < changes.size(); i++) {
            byte[] key = parts.get(2 * i);
            byte[] value = parts.get(2 * i + 1);
            bytes.position(end).putInt(key.length).putInt(value.length).put(key).put(value);
            index(changes.get(i).key(), end);
            end = bytes.position();
        }
        INT.setRelease(bytes, END_AT, end);
    }

    /** Why nothing is recorded any more. Null while all is well. */
    @Nullable
    String problem() {
        return problem;
    }

    /** Moves the live entries to new memory, with twice as much room as they take. */
    private boolean compact(long needed) {
        long least = HEADER_BYTES
                + needed
                + offsets.values().stream().mapToLong(this::lengthAt).sum();
        SharedMemory earlier = memory;
        try {
            if (least > MAX_BYTES) {
                throw new IOException("it would pass " + Sizes.format(MAX_BYTES));
            }
            long size = Sizes.roundUp(Math.min(Math.max(MIN_BYTES, 3 * least), MAX_BYTES), Slab.PAGE_BYTES);
            memory = SharedMemory.create(size);
            ByteBuffer fresh = bytesOf(memory);
            fresh.put(MAGIC.duplicate()).putInt(VERSION).putInt(0);
            offsets.replaceAll((key, at) -> {
                int to = fresh.position();
                fresh.put(bytes.slice(at, lengthAt(at)));
                return to;
            });
            bytes = fresh;
            end = fresh.position();
            INT.setRelease(bytes, END_AT, end);
        } catch (IOException refused) {
            memory = null;
            problem = "The next restart will lose every region, since their record cannot grow: "
                    + Text.sentence(Text.causeOf(refused));
            LOG.error("{}", problem);
        }
        onMove.accept(memory);
        if (earlier != null) {
            earlier.close();
        }
        return memory != null;
    }

    private static ByteBuffer bytesOf(SharedMemory memory) {
        return RawMemory.view(memory.address(), (int) Math.min(memory.size(), MAX_BYTES))
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    private void index(String key, int at) {
        if (valueLengthAt(at) == 0) {
            offsets.remove(key);
        } else {
            offsets.put(key, at);
        }
    }

    private byte[] read(int at, int length) {
        byte[] part = new byte[length];
        bytes.get(at, part);
        return part;
    }

    private int keyLengthAt(int at) {
        return bytes.getInt(at);
    }

    private int valueLengthAt(int at) {
        return bytes.getInt(at + Integer.BYTES);
    }

    private int lengthAt(int at) {
        return LENGTHS_BYTES + keyLengthAt(at) + valueLengthAt(at);
    }
}
