package dev.boltmem.cache;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.platform.RawMemory;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Objects;
import java.util.zip.CRC32C;

/** Version 1 of the format of an entry on disk, which docs/cache.md describes: a header, and then the bytes. */
final class EntryFile {
    /** The file is not what was written under its name. */
    static final class DamagedException extends IOException {
        private static final long serialVersionUID = 1;

        DamagedException(String fault) {
            super(fault);
        }
    }

    private record Header(EntryInfo info, int checksum) {}

    static final int VERSION = 1;
    static final int HEADER_BYTES = 128;

    private static final long MAGIC =
            ByteBuffer.wrap("BOLTKV\r\n".getBytes(US_ASCII)).getLong();
    private static final int SNAPSHOT = 1;
    private static final int HAS_PARENT = 2;
    /** Small enough that the checksum finds the bytes in the processor's cache. */
    private static final long STEP_BYTES = 256 * Sizes.KIB;

    private EntryFile() {}

    static void write(FileChannel file, EntryInfo info, long address) throws IOException {
        CRC32C checksum = new CRC32C();
        for (long done = 0; done < info.size(); done += STEP_BYTES) {
            ByteBuffer step = step(info, address, done);
            checksum.update(step);
            writeFully(file, step.flip(), HEADER_BYTES + done);
        }
        ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).putLong(MAGIC).putInt(VERSION);
        header.putInt((info.key().snapshot() ? SNAPSHOT : 0) | (info.parent() == null ? 0 : HAS_PARENT));
        info.key().write(header);
        Objects.requireNonNullElse(info.parent(), Key.NONE).write(header);
        info.identity().write(header);
        header.putLong(info.size()).putInt((int) checksum.getValue());
        writeFully(file, header.putInt(checksumOf(header)).flip(), 0);
    }

    static EntryInfo readInfo(Path path, Key key) throws IOException {
        try (FileChannel file = FileChannel.open(path)) {
            return readHeader(file, key).info();
        }
    }

    /** If it throws, the bytes at the address are of no use. */
    static void read(Path path, EntryInfo info, long address) throws IOException {
        try (FileChannel file = FileChannel.open(path)) {
            Header header = readHeader(file, info.key());
            if (!header.info().equals(info)) {
                throw new DamagedException("its header has changed");
            }
            CRC32C checksum = new CRC32C();
            for (long done = 0; done < info.size(); done += STEP_BYTES) {
                checksum.update(readFully(file, step(info, address, done), HEADER_BYTES + done));
            }
            if ((int) checksum.getValue() != header.checksum()) {
                throw new DamagedException("its bytes do not match their checksum");
            }
        }
    }

    private static Header readHeader(FileChannel file, Key key) throws IOException {
        if (file.size() <= HEADER_BYTES) {
            throw new DamagedException("it is too short");
        }
        ByteBuffer header = readFully(file, ByteBuffer.allocate(HEADER_BYTES), 0);
        if (header.getLong() != MAGIC
                || header.getInt() != VERSION
                || header.getInt(HEADER_BYTES - Integer.BYTES) != checksumOf(header)) {
            throw new DamagedException("its header is not valid");
        }
        int flags = header.getInt();
        Key written = Key.read(header, (flags & SNAPSHOT) != 0);
        Key parent = Key.read(header, false);
        Key identity = Key.read(header, false);
        long size = header.getLong();
        if (!written.equals(key) || size != file.size() - HEADER_BYTES) {
            throw new DamagedException("its name or its length differs from its header's");
        }
        try {
            return new Header(
                    new EntryInfo(key, (flags & HAS_PARENT) == 0 ? null : parent, identity, size), header.getInt());
        } catch (Problem impossible) {
            throw new DamagedException(impossible.detail());
        }
    }

    private static int checksumOf(ByteBuffer header) {
        CRC32C checksum = new CRC32C();
        checksum.update(header.slice(0, HEADER_BYTES - Integer.BYTES));
        return (int) checksum.getValue();
    }

    private static ByteBuffer step(EntryInfo info, long address, long done) {
        return RawMemory.view(address + done, (int) Math.min(STEP_BYTES, info.size() - done));
    }

    private static void writeFully(FileChannel file, ByteBuffer bytes, long position) throws IOException {
        while (bytes.hasRemaining()) {
            file.write(bytes, position + bytes.position());
        }
    }

    private static ByteBuffer readFully(FileChannel file, ByteBuffer bytes, long position) throws IOException {
        while (bytes.hasRemaining()) {
            if (file.read(bytes, position + bytes.position()) < 0) {
                throw new EOFException("it ended early");
            }
        }
        return bytes.flip();
    }
}
