package dev.boltmem.rdma.process;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * One batch, cut into messages. The receiver cuts and tells the sender, so both always agree on every length. A
 * message is either whole frames of one piece, which the device places directly, or pieces packed for staging.
 */
final class MessagePlan {
    @FunctionalInterface
    interface Placement {
        /** How many bytes from this address lie within one MR; 0 if it has none. */
        long registeredBytesAt(long address);
    }

    private static final int FRAME = LinkProtocol.FRAME_BYTES;
    private static final int STARTS_MESSAGE = 1 << 31;
    private static final int ENCODED_PIECE_BYTES = 12;

    private long[] sourceOffsets = new long[16];
    private long[] addresses = new long[16];
    private int[] lengths = new int[16];
    private int pieces;
    private int[] firstPieces = new int[16];
    private int[] sizes = new int[16];
    private int messages;
    private long lowestAddress = Long.MAX_VALUE;
    private long endAddress;

    private MessagePlan() {}

    /** Takes triples of source offset, destination offset and length, and the destination region's address. */
    static MessagePlan cut(long[] triples, long regionAddress, Placement placement, int messageBytes) {
        MessagePlan plan = new MessagePlan();
        int stagingRoom = 0;
        for (int i = 0; i < triples.length; i += 3) {
            for (long done = 0; done < triples[i + 2]; ) {
                long left = triples[i + 2] - done;
                long address = regionAddress + triples[i + 1] + done;
                long placeable = Math.min(left, placement.registeredBytesAt(address));
                int toNextFrame = (int) (-address & (FRAME - 1));
                boolean direct = toNextFrame == 0 && placeable >= FRAME;
                boolean startsMessage = direct || stagingRoom == 0;
                int length;
                if (direct) {
                    length = (int) Math.min(placeable & -FRAME, messageBytes);
                    stagingRoom = 0;
                } else {
                    stagingRoom = startsMessage ? messageBytes : stagingRoom;
                    boolean directAfterHead = toNextFrame > 0 && placeable > 0 && left >= toNextFrame + FRAME;
                    length = (int) Math.min(directAfterHead ? toNextFrame : left, stagingRoom);
                    stagingRoom -= length;
                }
                plan.add(triples[i] + done, address, length, startsMessage);
                plan.lowestAddress = Math.min(plan.lowestAddress, address);
                plan.endAddress = Math.max(plan.endAddress, address + length);
                done += length;
            }
        }
        return plan;
    }

    /** Messages that test the link, and belong to no region. */
    static MessagePlan probe(int messageBytes, int count) {
        MessagePlan plan = new MessagePlan();
        for (int i = 0; i < count; i++) {
            plan.add(0, 0, messageBytes, true);
        }
        return plan;
    }

    int encodedBytes() {
        return pieces * ENCODED_PIECE_BYTES;
    }

    void encode(ByteBuffer out) {
        for (int message = 0; message < messages; message++) {
            for (int piece = firstPiece(message); piece < endPiece(message); piece++) {
                out.putLong(sourceOffsets[piece]);
                out.putInt(lengths[piece] | (piece == firstPiece(message) ? STARTS_MESSAGE : 0));
            }
        }
    }

    /** The sender's copy. It has no addresses until {@link #locate}. */
    static MessagePlan decode(ByteBuffer in, int messageBytes) throws ProtocolException {
        MessagePlan plan = new MessagePlan();
        while (in.remaining() >= ENCODED_PIECE_BYTES) {
            long sourceOffset = in.getLong();
            int word = in.getInt();
            int length = word & ~STARTS_MESSAGE;
            boolean starts = word != length;
            if (length == 0
                    || (!starts && plan.messages == 0)
                    || length > messageBytes - (starts ? 0 : plan.size(plan.messages - 1))) {
                throw new ProtocolException("a request's messages are not within 1 to " + messageBytes + " bytes");
            }
            plan.add(sourceOffset, 0, length, starts);
        }
        if (in.hasRemaining() || plan.messages == 0) {
            throw new ProtocolException("a request is cut short");
        }
        return plan;
    }

    /** Gives each piece its address in the source region. Refuses any that lies outside. */
    void locate(long regionAddress, long regionSize) {
        for (int piece = 0; piece < pieces; piece++) {
            if (sourceOffsets[piece] < 0 || sourceOffsets[piece] > regionSize - lengths[piece]) {
                throw Problem.of(
                        Code.OUT_OF_RANGE,
                        "%d bytes at offset %d are outside the source, which has %d.",
                        lengths[piece],
                        sourceOffsets[piece],
                        regionSize);
            }
            addresses[piece] = regionAddress + sourceOffsets[piece];
        }
    }

    private void add(long sourceOffset, long address, int length, boolean startsMessage) {
        if (pieces == lengths.length) {
            sourceOffsets = Arrays.copyOf(sourceOffsets, 2 * pieces);
            addresses = Arrays.copyOf(addresses, 2 * pieces);
            lengths = Arrays.copyOf(lengths, 2 * pieces);
            firstPieces = Arrays.copyOf(firstPieces, 2 * pieces);
            sizes = Arrays.copyOf(sizes, 2 * pieces);
        }
        if (startsMessage) {
            firstPieces[messages++] = pieces;
        }
        sizes[messages - 1] += length;
        sourceOffsets[pieces] = sourceOffset;
        addresses[pieces] = address;
        lengths[pieces++] = length;
    }

    int messages() {
        return messages;
    }

    int size(int message) {
        return sizes[message];
    }

    /** A message is padded to whole frames, since the device may write all of its last one. */
    int frames(int message) {
        return (sizes[message] + FRAME - 1) / FRAME;
    }

    int firstPiece(int message) {
        return firstPieces[message];
    }

    int endPiece(int message) {
        return message + 1 < messages ? firstPieces[message + 1] : pieces;
    }

    long sourceOffset(int piece) {
        return sourceOffsets[piece];
    }

    long address(int piece) {
        return addresses[piece];
    }

    int length(int piece) {
        return lengths[piece];
    }

    /** For the receiver's plans. False only if they share no byte of their destinations. */
    boolean mayOverlap(MessagePlan other) {
        return lowestAddress < other.endAddress && other.lowestAddress < endAddress;
    }

    /** Whether the device can reach this message's bytes where they are, at this end. */
    boolean isDirect(int message, Placement placement) {
        long address = addresses[firstPiece(message)];
        return endPiece(message) - firstPiece(message) == 1
                && address % FRAME == 0
                && sizes[message] % FRAME == 0
                && placement.registeredBytesAt(address) >= sizes[message];
    }
}
