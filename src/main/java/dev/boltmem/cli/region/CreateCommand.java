package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.client.RegionSpec;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(description = "Create a region of zeros, and print its id.")
public final class CreateCommand extends BrokerCommand {
    @Parameters(paramLabel = "NAME", arity = "0..1", description = "Letters, digits and ._:-")
    @Nullable
    String name;

    @Mixin
    NewRegionOptions description = new NewRegionOptions();

    public CreateCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        RegionSpec spec = description.spec(null);
        Region region = broker.create(name == null ? spec : spec.name(name));
        print(region.info(), region.id());
    }
}
