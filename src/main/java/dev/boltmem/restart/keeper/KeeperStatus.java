package dev.boltmem.restart.keeper;

import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.worker.SocketFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a keeper says of itself. {@code secondsLeft} is negative while a broker is attached. */
public record KeeperStatus(long pid, long bytes, long secondsLeft) {
    /** The keeper's socket lies beside the broker's. */
    public static Path pathBeside(Path brokerSocket) {
        return Path.of(brokerSocket + ".keeper");
    }

    public static Optional<KeeperStatus> ask(Path brokerSocket) throws IOException {
        return call(pathBeside(brokerSocket), "status");
    }

    /** A sentence on the keeper that waits for a broker at that URL, after a space; or nothing. */
    public static String noteFor(@Nullable String url) {
        try {
            return ask(SocketFile.expectedFor(url))
                    .filter(KeeperStatus::isWaiting)
                    .map(keeper -> " " + keeper.describe())
                    .orElse("");
        } catch (IOException unusable) {
            return " A keeper may be holding memory, but did not answer: " + Text.sentence(Text.causeOf(unusable));
        }
    }

    /** Has the keeper exit now, or else when its broker does. */
    public static Optional<KeeperStatus> release(Path brokerSocket) throws IOException {
        return call(pathBeside(brokerSocket), "release");
    }

    private static Optional<KeeperStatus> call(Path path, String request) throws IOException {
        if (!SocketFile.isListening(path)) {
            return Optional.empty();
        }
        try (KeeperConnection keeper = KeeperConnection.open(path, request)) {
            String[] words = keeper.receive(KeeperConnection.TIMEOUT_MS);
            return Optional.of(new KeeperStatus(keeper.remotePid, Long.parseLong(words[1]), Long.parseLong(words[2])));
        }
    }

    public boolean isWaiting() {
        return secondsLeft >= 0;
    }

    /** For one that is waiting. */
    public String describe() {
        return "A keeper, process %d, holds %s for the next broker for another %d s. Start one with the same socket and boltmem.restart.keep-regions, or free the memory with `boltmem stop --release`."
                .formatted(pid, Sizes.format(bytes), secondsLeft);
    }
}
