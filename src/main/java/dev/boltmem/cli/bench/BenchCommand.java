package dev.boltmem.cli.bench;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.ByteCount;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Sizes;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        description = {
            "Measure the links to a peer, both ways, and check the bytes that arrive.",
            "It needs room for twice the size here and once on the peer, and leaves no region behind."
        })
public final class BenchCommand extends BrokerCommand {
    private static final List<String> TRANSPORTS = List.of("rdma", "tcp");
    private static final long MAX_SIZE = Limits.SEGMENTS * Workload.SEGMENT_BYTES;
    private static final int MAX_ROUNDS = 1000;
    private static final int MAX_SAMPLES = 10_000;
    private static final long TTL_SECONDS_PER_GIB = 120;

    @Option(names = "--peer", required = true, paramLabel = "NODE", description = "The node at the other end.")
    String peer = "";

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = ByteCount.class,
            description = "How much a round moves: whole MiB, up to 8GiB. Default: 1GiB.")
    long size = Sizes.GIB;

    @Option(names = "--rounds", paramLabel = "N", description = "How often to repeat each measurement. Default: 3.")
    int rounds = 3;

    @Option(names = "--samples", paramLabel = "N", description = "Transfers in a round of latency. Default: 500.")
    int samples = 500;

    @Option(
            names = "--transport",
            paramLabel = "KIND",
            description = "Only rdma or only tcp, which must then be up. Default: each that is up.")
    @Nullable
    String transport;

    @Option(
            names = "--ttl",
            paramLabel = "SECONDS",
            description = "The most that a round may take, and so how long regions stay if this command is killed."
                    + " Default: 120, and 120 more for each GiB.")
    @Nullable
    Long ttlSeconds;

    public BenchCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        String node = broker.node().text("node");
        checkOptions(node);
        long ttl = ttlSeconds == null ? TTL_SECONDS_PER_GIB + TTL_SECONDS_PER_GIB * size / Sizes.GIB : ttlSeconds;
        Broker forTransfers = undo.make(() -> connectForCopying(Long.MAX_VALUE), Broker::close);
        BenchRegions regions = undo.make(() -> new BenchRegions(broker, forTransfers, peer, ttl), BenchRegions::close);
        BenchReport report = new BenchReport(node, peer, size, rounds);
        try (ProgressBar progress = progressBar(undo)) {
            Bench bench = new Bench(regions, rounds, report, progress);
            bench.run(transportsThatAreUp(regions, report), Workload.all(size, samples));
        } catch (ApiException.NoRoom full) {
            throw CommandFailure.of(
                    ExitCode.NO_ROOM,
                    "The benchmark needs room for two regions on " + node + " and one on " + peer + ", of "
                            + Sizes.format(Math.max(size, samples * Workload.SAMPLE_BYTES))
                            + " each. Try a lower --size. " + full.detail());
        } catch (ApiException.RegionGone | ApiException.RegionNotFound gone) {
            throw CommandFailure.of(
                    ExitCode.NOT_FOUND,
                    gone.detail() + " If a round takes more than " + ttl + " s, raise --ttl or lower --size.");
        }
        if (json) {
            streams.out.println(report.toJson(broker.topology()));
        } else {
            report.print(broker.topology(), streams);
        }
    }

    /** A trial tells, where the list of links could not: the peer may be behind relays. */
    private List<String> transportsThatAreUp(BenchRegions regions, BenchReport report) {
        List<String> up = new ArrayList<>();
        for (String kind : transport == null ? TRANSPORTS : List.of(transport)) {
            try {
                regions.makeOnPeer(regions.makeHere(1), kind);
                up.add(kind);
            } catch (ApiException.LinkFailed down) {
                if (transport != null || (up.isEmpty() && kind.equals("tcp"))) {
                    throw down;
                }
                report.skip(kind, down.detail().replaceFirst(" With \"transport\".*", ""));
            }
            regions.deleteAll();
        }
        return up;
    }

    private void checkOptions(String node) {
        require(!peer.equals(node), "--peer names this node. `boltmem topology` lists the others.");
        require(
                size > 0 && size <= MAX_SIZE && size % Sizes.MIB == 0,
                "--size must be a whole number of MiB, from 1 MiB to " + Sizes.format(MAX_SIZE) + ".");
        require(rounds >= 1 && rounds <= MAX_ROUNDS, "--rounds must be from 1 to " + MAX_ROUNDS + ".");
        require(samples >= 1 && samples <= MAX_SAMPLES, "--samples must be from 1 to " + MAX_SAMPLES + ".");
        require(transport == null || TRANSPORTS.contains(transport), "--transport must be rdma or tcp.");
        require(ttlSeconds == null || ttlSeconds >= 1, "--ttl must be at least 1 second.");
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw CommandFailure.usage(otherwise);
        }
    }
}
