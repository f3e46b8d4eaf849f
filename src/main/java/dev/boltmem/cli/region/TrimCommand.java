package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Sizes;
import picocli.CommandLine.Command;

@Command(description = "Give the broker's empty slabs back to the system now.")
public final class TrimCommand extends BrokerCommand {
    public TrimCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        JsonObject released = broker.trim();
        if (json) {
            streams.out.println(released);
            return;
        }
        streams.out.println("Released " + Sizes.format(released.number("bytes")) + ". The broker still has "
                + Sizes.format(broker.node().number("slabBytes")) + " for regions.");
    }
}
