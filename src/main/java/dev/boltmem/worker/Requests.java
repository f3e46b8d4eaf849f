package dev.boltmem.worker;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Limits;
import dev.boltmem.common.ParsingRoom;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads workers' requests, and bounds the heap that the large ones take on all connections together. */
final class Requests {
    /** Up to this, a frame counts as part of its connection. */
    static final int SMALL_BYTES = 4096;

    private static final long PARSING_WAIT_MS = 20_000;

    private final Budget room =
            new Budget("Large frames on the socket", Limits.WORKER_FRAMES_BYTES, "Send fewer at once");

    /** Keeps its room until it is closed. One that found none has only the start of its frame. */
    final class Request implements AutoCloseable {
        private final Message message;
        private final int roomBytes;
        private final @Nullable Problem refusal;

        private Request(Message message, int roomBytes, @Nullable Problem refusal) {
            this.message = message;
            this.roomBytes = roomBytes;
            this.refusal = refusal;
        }

        String op() {
            return message.op();
        }

        long id() {
            return message.id();
        }

        /** The work must not wait for the worker, as other large requests may be waiting for it. */
        <T> T serve(Function<Message, T> work) {
            if (refusal != null) {
                throw refusal;
            }
            try (ParsingRoom.@Nullable Turn ignored =
                    roomBytes == 0 ? null : ParsingRoom.enter(roomBytes, ParsingRoom.ANY_JSON, PARSING_WAIT_MS)) {
                return work.apply(message);
            }
        }

        @Override
        public void close() {
            if (roomBytes > 0) {
                room.giveBack(roomBytes);
            }
        }
    }

    Request read(NativeSocket socket, int timeoutMs) throws IOException {
        int length = Message.readLength(socket, Limits.WORKER_FRAME_BYTES, timeoutMs);
        if (length <= SMALL_BYTES) {
            return new Request(Message.decode(socket.read(length, timeoutMs)), 0, null);
        }
        try {
            room.take(length);
        } catch (Problem full) {
            return new Request(skip(socket, length, timeoutMs), 0, full);
        }
        try {
            return new Request(Message.decode(socket.read(length, timeoutMs)), length, null);
        } catch (IOException | RuntimeException unread) {
            room.giveBack(length);
            throw unread;
        }
    }

    /** Closing the connection instead would end the worker's holds. */
    private static Message skip(NativeSocket socket, int length, int timeoutMs) throws IOException {
        Message start = Message.decode(socket.read(SMALL_BYTES, timeoutMs));
        for (int left = length - SMALL_BYTES; left > 0; left -= SMALL_BYTES) {
            socket.read(Math.min(left, SMALL_BYTES), timeoutMs);
        }
        return start;
    }
}
