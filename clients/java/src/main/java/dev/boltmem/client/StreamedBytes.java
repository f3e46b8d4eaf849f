package dev.boltmem.client;

import dev.boltmem.client.internal.http.HttpExchange;
import dev.boltmem.client.internal.http.Target;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.time.Duration;

/** Copies over HTTP, in pieces. */
record StreamedBytes(Client client, String id) implements RegionBytes {
    static final String BYTES_TYPE = "Content-Type: application/octet-stream\r\n";

    private interface Sink<E extends Exception> {
        void accept(byte[] piece, int count) throws E;
    }

    private interface Source<E extends Exception> {
        int fill(byte[] piece, long left) throws E;
    }

    @Override
    public void read(long offset, ByteBuffer target) {
        download(offset, target.remaining(), (piece, count) -> target.put(piece, 0, count));
    }

    @Override
    public void write(long offset, ByteBuffer source) {
        upload(offset, source.remaining(), (piece, left) -> {
            int count = (int) Math.min(piece.length, left);
            source.get(piece, 0, count);
            return count;
        });
    }

    @Override
    public void readTo(long offset, long length, OutputStream out) throws IOException {
        download(offset, length, (piece, count) -> out.write(piece, 0, count));
    }

    @Override
    public void writeFrom(long offset, long length, InputStream in) throws IOException {
        upload(offset, length, (piece, left) -> RegionBytes.nextPiece(in, piece, left));
    }

    private <E extends Exception> void download(long offset, long length, Sink<E> sink) throws E {
        if (length == 0) {
            return;
        }
        String range = "Range: bytes=" + offset + "-" + (offset + length - 1) + "\r\n";
        try (HttpExchange exchange = client.http().start("GET", data(), range, 0)) {
            exchange.expectSuccess();
            if (exchange.response().length() != length) {
                throw new ProtocolException("Asked " + client.url + " for " + length + " bytes, and it offered "
                        + exchange.response().length() + ".");
            }
            byte[] piece = RegionBytes.pieceFor(length);
            for (long left = length; left > 0; left -= piece.length) {
                int count = (int) Math.min(piece.length, left);
                exchange.fill(piece, count);
                sink.accept(piece, count);
            }
        } catch (BrokerUnreachableException cut) {
            // The broker cuts the download of a region that fails. Asking again gets the reason.
            client.awaitRegion(id, null, Wait.upTo(Duration.ofMillis(1)));
            throw cut;
        }
    }

    private <E extends Exception> void upload(long offset, long length, Source<E> source) throws E {
        Target target = data().with("offset", offset);
        try (HttpExchange exchange = client.http().start("PUT", target, BYTES_TYPE, length)) {
            byte[] piece = RegionBytes.pieceFor(length);
            for (long left = length; left > 0; left -= piece.length) {
                if (!exchange.send(piece, source.fill(piece, left))) {
                    break;
                }
            }
            exchange.expectSuccess();
        } catch (BrokerUnreachableException reset) {
            // The reset that follows a refusal can overtake it. An empty write is refused for the same reason.
            client.call("PUT", target, null);
            throw reset;
        }
    }

    private Target data() {
        return Target.of("regions", id).then("data");
    }

    @Override
    @SuppressWarnings("ReachabilityFenceUsage") // try-with-resources is the finally block
    public void close() {
        Reference.reachabilityFence(client);
    }
}
