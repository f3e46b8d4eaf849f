package dev.boltmem.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.app.Main;
import dev.boltmem.cli.InProcess;
import dev.boltmem.client.Programs;
import dev.boltmem.client.Segment;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.SimulatedMac;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Commands go to a, which reaches b over TCP alone. */
@TestInstance(PER_CLASS)
class BenchTest {
    private static final int MIB = 1 << 20;
    private static final String QUICK = " --size 1MiB --rounds 1 --samples 5";

    private TestBroker a;
    private TestBroker b;
    private FaultyProxy cable;

    @BeforeAll
    void start() throws IOException {
        b = TestBroker.start("b", "boltmem.capacity=4MiB", "boltmem.slab-size=4MiB");
        cable = new FaultyProxy(b.peerPort());
        a = TestBroker.start("a", cable.peersSetting(), "boltmem.capacity=16MiB", "boltmem.slab-size=16MiB");
        a.awaitLinkWith(b, "tcp");
    }

    @AfterEach
    void nothingIsLeft() {
        cable.heal();
        List.of(a, b).forEach(TestBroker::awaitEmpty);
    }

    @AfterAll
    void stop() throws IOException {
        List.of(a, b).forEach(TestBroker::close);
        cable.close();
    }

    private static Programs.Result bench(TestBroker from, String options) {
        return InProcess.run(("bench --url " + from.url() + " " + options).split(" "));
    }

    private static JsonNode report(TestBroker from, String options) {
        return JsonMapper.shared()
                .readTree(bench(from, options + " --json").expect(0).out());
    }

    private static List<String> cases(JsonNode report) {
        return report.get("results")
                .valueStream()
                .map(result -> result.get("transport").asString() + " "
                        + result.get("workload").asString() + " " + result.get("pieces") + "x"
                        + result.get("pieceBytes") + " "
                        + result.get("routes").toString().replaceAll("[^a-z]", ""))
                .toList();
    }

    @Test
    void measuresEachWorkloadBothWaysInRegionsThatJustFit() {
        JsonNode report = report(a, "--peer b --size 4MiB --rounds 3 --samples 5");

        assertThat(cases(report))
                .containsExactly(
                        "tcp large 1x4194304 ab",
                        "tcp large 1x4194304 ba",
                        "tcp layers 32x131072 ab",
                        "tcp layers 32x131072 ba",
                        "tcp segments 128x32768 ab",
                        "tcp segments 128x32768 ba",
                        "tcp latency 5x4096 ab",
                        "tcp latency 5x4096 ba");
        List<Double> rounds = report.at("/results/0/roundsMs")
                .valueStream()
                .map(JsonNode::asDouble)
                .sorted()
                .toList();
        assertThat(rounds).hasSize(3);
        assertThat(a.json("/transfers?limit=10000").findValues("durationMs").stream()
                        .map(JsonNode::asDouble))
                .containsAll(rounds)
                .contains(report.at("/results/6/p99Ms").asDouble());
        assertThat(report.at("/results/0/bytesPerSecond").asDouble())
                .isCloseTo(4.0 * MIB * 1000 / rounds.get(1), within(1.0));
        assertThat(report.at("/skipped/rdma").asString()).contains("cannot be used");
        assertThat(report.get("links").findValuesAsString("transport")).containsExactly("tcp");
    }

    @Test
    void measuresRdmaOnTheSimulatorAndThroughARelay() throws IOException {
        try (Fabric fabric = new Fabric()) {
            SimulatedMac macX = fabric.mac("x", "port rdma_en2 cable=c ip=10.77.1.1 lid=1");
            SimulatedMac macY = fabric.mac("y", "port rdma_en3 cable=c ip=10.77.1.2 lid=2");
            TestBroker y = macY.start();
            TestBroker x = macX.start(TestBroker.peersSetting(y, a));
            x.awaitLinkWith(y, "rdma");
            long[] before = {macX.bytesReceived("rdma_en2"), macY.bytesReceived("rdma_en3")};

            String text = bench(x, "--peer y" + QUICK).expect(0).out();

            assertThat(text)
                    .containsPattern("rdma +up +rdma_en2 +rdma_en3")
                    .containsPattern("\nrdma +segments +32 x 32 KiB +y -> x +[\\d.]+ GB/s")
                    .containsPattern("\ntcp +latency +5 x 4 KiB +x -> y +p50 [\\d.]+ ms, p99")
                    .doesNotContain("Not measured");
            // Three workloads of 1 MiB went each way by RDMA, and the three over TCP did not.
            assertThat(macX.bytesReceived("rdma_en2") - before[0]).isBetween(3L * MIB, 4L * MIB);
            assertThat(macY.bytesReceived("rdma_en3") - before[1]).isBetween(3L * MIB, 4L * MIB);

            Eventually.holds(() -> a.get("/regions/none?node=y").problem(404, "region_not_found"));
            JsonNode relayed = report(a, "--peer y --transport tcp" + QUICK);
            assertThat(cases(relayed)).contains("tcp large 1x1048576 axy", "tcp latency 5x4096 yxa");
            assertThat(relayed.get("links")).hasSize(3);
            List.of(x, y).forEach(TestBroker::awaitEmpty);

            macY.stop();
            Eventually.holds(
                    () -> assertThat(x.peer("y").get("state").asString()).isEqualTo("down"));
            assertThat(bench(x, "--peer y" + QUICK).expect(8).err()).contains("Peer y");
            x.awaitEmpty();
        }
    }

    @Test
    void refusalsNameTheirCause() {
        assertThat(bench(a, "--peer c").expect(4).err()).contains("no peer named \"c\"");
        assertThat(bench(a, "--peer b --transport rdma").expect(8).err()).contains("RDMA from a cannot be used");
        assertThat(bench(a, "--peer b --size 5MiB").expect(7).err()).contains("one on b, of 5 MiB", "lower --size");
        assertThat(bench(a, "--peer b --json").expect(7).err()).startsWith("{").contains("two regions on a");
        assertThat(bench(a, "--json").expect(2).err()).contains("--peer");
        assertThat(bench(a, "--peer a").expect(2).err()).contains("this node");
        for (String mistake :
                List.of("--size 1000", "--size 9GiB", "--rounds 0", "--samples 0", "--transport auto", "--ttl 0")) {
            assertThat(bench(a, "--peer b " + mistake).expect(2).err()).contains(mistake.split(" ", 2)[0] + " must");
        }
        assertThat(bench(a, "--help").expect(0).out()).contains("--peer", "--size", "--rounds", "--json");
    }

    /** After the large transfer's two ways, half of the layers. */
    private void stallAmongTheLayers() {
        cable.stallAfter(5 * MIB / 2);
    }

    @Test
    void oneWrongByteFailsIt() {
        stallAmongTheLayers();
        CompletableFuture<Programs.Result> running =
                CompletableFuture.supplyAsync(() -> bench(a, "--peer b" + QUICK), work -> new Thread(work).start());
        cable.awaitStall();
        JsonNode region = b.json("/regions").at("/regions/0");
        assertThat(region.get("signal").asInt()).isBetween(1, 31);
        String data = "/regions/" + region.get("id").asString() + "/data";
        b.put(data, new byte[] {(byte) ~b.get(data).bytes()[0]}).expect(204);
        cable.heal();

        Programs.Result result = running.join().expect(8);
        assertThat(result.err()).contains("reached b over tcp in the workload layers are wrong");
        assertThat(result.out()).isEmpty();
    }

    @Test
    void aSignalRemovesItsRegionsAtOnce() throws Exception {
        Process process = stalledProcess("600");
        process.toHandle().destroy();

        assertThat(Programs.finish(process).expect(143).err()).isEmpty();
        assertThat(a.json("/regions").get("regions")).isEmpty();
        assertThat(b.json("/regions").get("regions")).isEmpty();
        assertThat(a.json("/transfers").findValuesAsString("state")).doesNotContain("running");
    }

    @Test
    void afterAKillItsRegionsExpire() throws IOException {
        stalledProcess("6").destroyForcibly().onExit().join();

        List<JsonNode> expiries = new ArrayList<>(a.json("/regions").findValues("expiresAt"));
        expiries.addAll(b.json("/regions").findValues("expiresAt"));
        assertThat(expiries).isNotEmpty().noneMatch(JsonNode::isNull);
    }

    private Process stalledProcess(String ttl) throws IOException {
        stallAmongTheLayers();
        List<String> command = new ArrayList<>(List.of(
                Programs.jdkTool("java"),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName()));
        command.addAll(List.of(("bench --peer b --url " + a.url() + " --ttl " + ttl + QUICK).split(" ")));
        Process process =
                Programs.command(Map.of(), command.toArray(String[]::new)).start();
        try {
            cable.awaitStall();
            return process;
        } catch (RuntimeException neverStalled) {
            process.destroyForcibly();
            throw neverStalled;
        }
    }

    @Test
    void shuffledSegmentsCannotBeJoinedIntoLargerOnes() {
        List<Segment> segments =
                Workload.all(64 * MIB, 1).get(2).transfers(false).get(0);
        assertThat(IntStream.range(1, segments.size())
                        .filter(i -> segments.get(i).destinationOffset()
                                == segments.get(i - 1).destinationOffset() + Workload.SEGMENT_BYTES))
                .hasSizeLessThan(10);
    }

    @Test
    void percentilesAreByNearestRank() {
        List<Double> times = IntStream.range(0, 200).mapToObj(i -> 200.0 - i).toList();
        assertThat(IntStream.of(0, 50, 99, 100).mapToObj(percent -> BenchReport.percentile(times, percent)))
                .containsExactly(1.0, 100.0, 198.0, 200.0);
    }
}
