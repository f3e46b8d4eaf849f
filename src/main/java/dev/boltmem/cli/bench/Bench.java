package dev.boltmem.cli.bench;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.client.Region;
import dev.boltmem.client.Segment;
import dev.boltmem.client.Transfer;
import dev.boltmem.client.TransferOptions;
import dev.boltmem.common.RandomBytes;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/** Runs the rounds. Each sends random bytes into a new region on the peer and from there into a new one here. */
final class Bench {
    /** A small transfer ends within its own request, so no second one competes with it. */
    private static final Duration FIRST_WAIT = Duration.ofMillis(100);

    private final BenchRegions regions;
    private final int rounds;
    private final BenchReport report;
    private final ProgressBar progress;
    private long bytesDone;
    private long bytesInAll;

    Bench(BenchRegions regions, int rounds, BenchReport report, ProgressBar progress) {
        this.regions = regions;
        this.rounds = rounds;
        this.report = report;
        this.progress = progress;
    }

    void run(List<String> transports, List<Workload> workloads) {
        bytesInAll = 2L
                * rounds
                * transports.size()
                * workloads.stream().mapToLong(Workload::bytes).sum();
        checkRoom(workloads.stream().mapToLong(Workload::bytes).max().orElseThrow(), transports.get(0));
        workloads.stream()
                .collect(Collectors.groupingBy(Workload::bytes, LinkedHashMap::new, Collectors.toList()))
                .forEach((bytes, ofOneSize) -> {
                    Region source = randomRegion(bytes);
                    ofOneSize.forEach(workload -> measure(workload, source, transports));
                    regions.deleteAll();
                });
    }

    /** Refuses before any time is spent, and makes the slabs that the rounds will use. */
    private void checkRoom(long bytes, String transport) {
        regions.makeHere(bytes);
        regions.makeOnPeer(regions.makeHere(bytes), transport);
        regions.deleteAll();
    }

    private Region randomRegion(long bytes) {
        Region region = regions.makeHere(bytes);
        try {
            region.writeFrom(0, bytes, new RandomBytes(bytes).open());
        } catch (IOException failure) {
            throw CommandFailure.cannot("make random bytes", failure);
        }
        return region.seal();
    }

    private void measure(Workload workload, Region source, List<String> transports) {
        regions.renew(source);
        String original = regions.checksum(source);
        String onPeer = workload.kind() == Workload.Kind.SEGMENTS ? checksumOnceShuffled(workload, source) : original;
        // The transports take turns, so that a busy spell does not fall on one alone.
        for (int round = 0; round < rounds; round++) {
            for (String transport : transports) {
                regions.renew(source);
                Region there = regions.makeOnPeer(source, transport);
                Region back = regions.makeHere(workload.bytes());
                move(workload, transport, source, there, onPeer);
                move(workload, transport, there, back, original);
                regions.delete(there);
                regions.delete(back);
            }
        }
    }

    private String checksumOnceShuffled(Workload workload, Region source) {
        Region copy = regions.makeHere(workload.bytes());
        TransferOptions shuffle = TransferOptions.defaults()
                .segments(workload.transfers(false).get(0))
                .seal(true);
        regions.start(source, copy, shuffle).await();
        String checksum = regions.checksum(copy);
        regions.delete(copy);
        return checksum;
    }

    private void move(Workload workload, String transport, Region from, Region to, String expected) {
        List<List<Segment>> plan = workload.transfers(from.node().equals(regions.peer));
        boolean queued = workload.kind() == Workload.Kind.LAYERS;
        List<Transfer> transfers = new ArrayList<>();
        long startNanos = System.nanoTime();
        for (List<Segment> segments : plan) {
            int number = transfers.size() + 1;
            TransferOptions options = TransferOptions.defaults()
                    .transport(transport)
                    .segments(segments)
                    .seal(number == plan.size());
            transfers.add(
                    queued
                            ? regions.start(from, to, options.signal(number))
                            : regions.start(from, to, options.firstWait(FIRST_WAIT))
                                    .await());
        }
        // They end in order, so the last is the only one to wait for. The others may know better why it failed.
        Transfer last = transfers.get(transfers.size() - 1);
        last.endsWithin(ChronoUnit.FOREVER.getDuration());
        double elapsedMs = (System.nanoTime() - startNanos) / 1e6;
        transfers.forEach(Transfer::await);

        String arrived = regions.checksum(to);
        if (!arrived.equals(expected)) {
            throw CommandFailure.of(
                    ExitCode.TRANSFER_FAILED,
                    "The bytes that reached " + to.node() + " over " + transport + " in the workload "
                            + workload.kind().text() + " are wrong: " + arrived + " in place of " + expected
                            + ". Do not use this link; report it, with the output of `boltmem doctor --json`.");
        }
        report.add(
                new BenchReport.Case(transport, workload, from.node(), to.node()),
                queued
                        ? List.of(elapsedMs)
                        : transfers.stream().map(Transfer::durationMs).toList(),
                transfers.stream().map(Transfer::route).toList());
        bytesDone += workload.bytes();
        progress.show(bytesDone, bytesInAll);
    }
}
