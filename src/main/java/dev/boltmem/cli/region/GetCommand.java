package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.ByteCount;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.client.Wait;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Write a region's bytes to a file.")
public final class GetCommand extends BrokerCommand {
    @Parameters(index = "0", paramLabel = "REGION", description = "An id or a name.")
    String ref = "";

    @Parameters(index = "1", paramLabel = "FILE", description = "A file, or - for standard output.")
    String file = "";

    @Option(
            names = "--offset",
            paramLabel = "BYTES",
            converter = ByteCount.class,
            description = "Where in the region to start.")
    long offset;

    @Option(
            names = "--length",
            paramLabel = "BYTES",
            converter = ByteCount.class,
            description = "Default: to the region's end.")
    @Nullable
    Long length;

    @Option(names = "--sealed", description = "The region must be sealed.")
    boolean sealed;

    @Option(names = "--signal", paramLabel = "N", description = "The region's signal must be at least this.")
    long signal;

    @Option(
            names = "--wait",
            paramLabel = "SECONDS",
            description = "Wait this long for the region, its seal and its signal.")
    long waitSeconds;

    public GetCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        boolean toStandardOutput = file.equals("-") || file.equals("/dev/stdout");
        if (toStandardOutput && json) {
            throw CommandFailure.usage("--json and the region's bytes cannot both go to standard output.");
        }
        if (waitSeconds < 0) {
            throw CommandFailure.usage("--wait must be at least 0, not " + waitSeconds + ".");
        }
        try {
            if (toStandardOutput) {
                copy(awaitRegion(broker), streams.bytesOut, undo);
            } else {
                copyToFile(broker, undo);
            }
        } catch (IOException failure) {
            throw CommandFailure.cannot("write " + (toStandardOutput ? "to standard output" : file), failure);
        }
    }

    private void copyToFile(Broker broker, Undo undo) throws IOException {
        Region region = awaitRegion(broker);
        Path path = Path.of(file);
        // Opening a pipe waits for its reader, which must not keep Ctrl-C waiting.
        boolean mayBlock = Files.exists(path) && !Files.isRegularFile(path);
        try (OutputFile output =
                mayBlock ? OutputFile.open(path) : undo.make(() -> OutputFile.open(path), OutputFile::close)) {
            copy(region, output.stream, undo);
            output.finish();
        }
        if (json) {
            streams.out.println(region.info());
        }
    }

    private Region awaitRegion(Broker broker) {
        return broker.get(ref, new Wait(Duration.ofSeconds(waitSeconds), signal, sealed));
    }

    private void copy(Region region, OutputStream out, Undo undo) throws IOException {
        long count = length == null ? Math.max(0, region.size() - offset) : length;
        try (Broker copier = connectForCopying(count);
                ProgressBar progress = progressBar(undo)) {
            copier.get(region.id()).readTo(offset, count, progress.watching(out, count));
        }
    }
}
