package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.ByteCount;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.client.RegionSpec;
import dev.boltmem.common.Sizes;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description = "Write a file into a region, which is made if it is missing.",
        footer = "%nWith --size or another option that describes a region, the name must be free.")
public final class PutCommand extends BrokerCommand {
    @Parameters(index = "0", paramLabel = "FILE", description = "A file, or - for standard input.")
    String file = "";

    @Parameters(index = "1", paramLabel = "REGION", description = "An id or a name.")
    String ref = "";

    @Mixin
    NewRegionOptions description = new NewRegionOptions();

    @Option(
            names = "--offset",
            order = 10,
            paramLabel = "BYTES",
            converter = ByteCount.class,
            description = "Where in the region to start.")
    long offset;

    @Option(
            names = "--signal",
            order = 11,
            paramLabel = "N",
            description = "Afterwards, raise the region's signal to this.")
    @Nullable
    Long signal;

    @Option(names = "--seal", order = 12, description = "Afterwards, make the region read-only.")
    boolean seal;

    public PutCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (signal != null && signal < 0) {
            throw CommandFailure.usage("--signal must be at least 0, not " + signal + ".");
        }
        Region existing = description.anyGiven() ? null : existing(broker);
        long room = existing == null ? broker.node().number("capacityBytes") : Math.max(0, existing.size() - offset);
        try (Input input = Input.open(file, streams.in, room)) {
            Region region = existing == null ? create(broker, undo, input.length()) : existing;
            copy(input, region, undo);
            if (signal != null) {
                region.signal(signal);
            }
            if (seal) {
                region.seal();
            }
            undo.commit();
            print(region.info(), "Wrote " + Sizes.format(input.length()) + " to " + ref + ".");
        } catch (IOException failure) {
            throw CommandFailure.cannot("read " + (file.equals("-") ? "standard input" : file), failure);
        }
    }

    private @Nullable Region existing(Broker broker) {
        try {
            return broker.get(ref);
        } catch (ApiException.RegionNotFound missing) {
            // An id cannot be chosen, and an offset means a region that is larger than the file.
            if (ref.startsWith("r_") || offset > 0) {
                throw missing;
            }
            return null;
        }
    }

    private Region create(Broker broker, Undo undo, long length) {
        if (length == 0 && description.size == null) {
            throw CommandFailure.usage("The input is empty, and a region has at least 1 byte.");
        }
        RegionSpec spec = description.spec(offset + length).name(ref);
        return undo.make(() -> broker.create(spec), Region::delete);
    }

    private void copy(Input input, Region region, Undo undo) throws IOException {
        try (Broker copier = connectForCopying(input.length());
                ProgressBar progress = progressBar(undo)) {
            copier.get(region.id())
                    .writeFrom(offset, input.length(), progress.watching(input.stream(), input.length()));
        }
    }
}
