package dev.boltmem.cli.region;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.common.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Bytes whose length is known. A pipe is first copied to an unlinked file, since a region's size is fixed. */
record Input(InputStream stream, long length) implements AutoCloseable {
    private static final int PIECE_BYTES = 256 << 10;

    /** {@code maxBytes} keeps an endless pipe from filling the disk. */
    static Input open(String name, InputStream standardInput, long maxBytes) throws IOException {
        if (name.equals("-")) {
            return spool(standardInput, maxBytes);
        }
        Path path = Path.of(name);
        // Files in /proc claim to be empty.
        if (Files.isRegularFile(path) && Files.size(path) > 0) {
            FileChannel file = FileChannel.open(path);
            return new Input(Channels.newInputStream(file), file.size());
        }
        try (InputStream pipe = Files.newInputStream(path)) {
            return spool(pipe, maxBytes);
        }
    }

    private static Input spool(InputStream pipe, long maxBytes) throws IOException {
        FileChannel file = temporaryFile();
        try {
            OutputStream out = Channels.newOutputStream(file);
            byte[] piece = new byte[PIECE_BYTES];
            for (int count = pipe.read(piece); count >= 0; count = pipe.read(piece)) {
                if (file.position() + count > maxBytes) {
                    throw CommandFailure.usage("The input is longer than the " + Sizes.format(maxBytes)
                            + " that there is room for. Nothing was written.");
                }
                store(out, piece, count);
            }
            return new Input(Channels.newInputStream(file.position(0)), file.size());
        } catch (IOException | RuntimeException failure) {
            file.close();
            throw failure;
        }
    }

    private static FileChannel temporaryFile() {
        try {
            return FileChannel.open(
                    Files.createTempFile("boltmem-put", null),
                    StandardOpenOption.READ,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.DELETE_ON_CLOSE);
        } catch (IOException failure) {
            throw cannotSpool(failure);
        }
    }

    private static void store(OutputStream out, byte[] piece, int count) {
        try {
            out.write(piece, 0, count);
        } catch (IOException failure) {
            throw cannotSpool(failure);
        }
    }

    private static CommandFailure cannotSpool(IOException failure) {
        return CommandFailure.cannot("keep the input in " + System.getProperty("java.io.tmpdir"), failure);
    }

    @Override
    public void close() throws IOException {
        stream.close();
    }
}
