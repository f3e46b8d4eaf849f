package dev.boltmem.doctor;

import static dev.boltmem.doctor.report.Finding.Status.BLOCKING;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static dev.boltmem.doctor.report.Finding.Status.WARNING;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.boltmem.common.Json;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Doctor beside real brokers, whose RDMA is the Thunderbolt simulator. */
class DoctorWithBrokersTest {
    private static final int SIZE = (8 << 20) + 5;

    private final List<TestBroker> brokers = new ArrayList<>();
    private Machine machine;
    private SimulatedPorts ports;

    @BeforeEach
    void buildMachine(@TempDir Path folder) throws IOException {
        machine = new Machine(folder);
        ports = SimulatedPorts.install(folder, "left", "port rdma_en2 cable=a ip=10.77.1.1");
    }

    @AfterEach
    void noRuleOfThunderboltWasBroken() throws IOException {
        brokers.forEach(TestBroker::close);
        assertThat(ports.violations()).isEmpty();
    }

    @Test
    void checksEachWayOverRdmaWithoutTouchingTheBrokersPort() throws IOException {
        SimulatedPorts farPorts =
                SimulatedPorts.install(machine.folder(), "right", "port rdma_en4 cable=a ip=10.77.1.2 lid=2");
        TestBroker far = start("far", "boltmem.rdma.library=" + farPorts.library());
        TestBroker near = start("near", "boltmem.rdma.library=" + ports.library(), TestBroker.peersSetting(far));
        near.awaitLinkWith(far, "rdma");

        Machine.Run run = doctor("--url=" + near.url(), "--peer=far");
        assertThat(run.status()).as(run.out()).isZero();
        run.expect("peer.push", OK, "8.00 MiB over rdma", "GB/s");
        run.expect("peer.pull", OK, "8.00 MiB over rdma", "GB/s");
        run.expect("peer.bytes", OK, "all " + SIZE);
        run.expect("setup.port.rdma_en2", OK, "the broker says ready", "ffff:0a4d:0101");
        run.expect("setup.peer.far.rdma_en2", OK);
        run.expect("triple.mr", NOT_MEASURED, "the broker may be using the port");
        near.awaitEmpty();
        far.awaitEmpty();

        // Not told the broker's URL, it still finds the link process.
        machine.script("ps", "exec /bin/ps \"$@\"");
        doctor().expect("setup.port.rdma_en2", NOT_MEASURED, "link process (pid ");
        assertThat(ports.events("open")).hasSize(1);

        ports.inject("segfault after=1000000");
        Machine.Run fellBack = doctor("--url=" + near.url(), "--peer=far");
        fellBack.expect("peer.pull", WARNING, "over tcp", "fell back");
        fellBack.expect("peer.bytes", OK);
    }

    @Test
    @Tag("long")
    void aReportAnswersTheOpenQuestionsAndKeepsNoSecret() throws IOException {
        String token = "a-token-that-only-this-test-uses";
        SimulatedPorts farPorts =
                SimulatedPorts.install(machine.folder(), "right", "port rdma_en4 cable=a ip=10.77.1.2 lid=2");
        TestBroker far = start("far", "boltmem.rdma.library=" + farPorts.library(), "boltmem.rdma.message-size=16KB");
        TestBroker near = start(
                "near",
                "boltmem.rdma.library=" + ports.library(),
                "boltmem.token=" + token,
                TestBroker.peersSetting(far));
        far.awaitLinks("near", "rdma", 1);
        machine.environment().put("BOLTMEM_TOKEN", token);
        Path file = machine.folder().resolve("report.json");
        String[] arguments = {"--url=" + near.url(), "--peer=far", "--report=" + file};
        machine.script("python3", """
                case "$3" in
                open) echo "{\\"outcome\\": \\"PASSED\\", \\"text\\": \\"at $BOLTMEM_URL\\"}" ;;
                sealed) echo "$BOLTMEM_TOKEN in ${0%/bin/*}/home/venv" >&2; kill -SEGV $$ ;;
                esac""");

        Machine.Run run = doctor(arguments);
        run.expect("open.lateRegistration", OK, "rdma_en2 moved bytes");
        run.expect("open.messages.rdma_en2", WARNING, "4 KiB to 16 KiB");
        run.expect("open.rate.rdma.from", Finding.Status.INFO, "GB/s");
        run.expect("open.rate.tcp.to", Finding.Status.INFO, "GB/s");
        run.expect("open.checksum", OK, "GB/s");
        run.expect("open.mlx", OK, near.url());
        run.expect("open.mlxSealed", WARNING, "status 139");
        assertThat(Files.readString(file))
                .contains("[hidden] in ~/venv", "open.lateRegistration")
                .doesNotContain(token, TestBroker.SECRET);
        assertThat(fieldsOf(Json.MAPPER.readTree(file)))
                .containsAll(fieldsOf(Json.MAPPER.readTree(Path.of("src/test/resources/doctor-report-v1.json"))));

        ports.inject("late_mr");
        Files.delete(machine.folder().resolve("bin/python3"));
        Machine.Run refused = doctor(arguments);
        refused.expect("open.lateRegistration", WARNING, "refused", "staging");
        refused.expect("peer.bytes", OK);
        refused.expect("open.mlx", NOT_MEASURED, "--python");
        far.awaitEmpty();
    }

    private static List<String> fieldsOf(JsonNode file) {
        return Stream.of("", "/report", "/report/sections/0", "/report/sections/0/findings/0")
                .flatMap(at -> file.at(at).propertyNames().stream().map(name -> at + "/" + name))
                .toList();
    }

    @Test
    void aReportThatCannotBeWrittenIsRefusedFirst() {
        Machine.Run run = doctor("--report=" + machine.folder().resolve("missing/report.json"));
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("--report needs a file that can be written");
        assertThat(run.out()).isEmpty();
    }

    @Test
    void saysWhyARemovedSocketCannotBeRestored() throws IOException {
        TestBroker near = start("near");
        Path inTheWay = Files.createFile(near.socket().resolveSibling("other"));
        Files.move(inTheWay, near.socket(), StandardCopyOption.ATOMIC_MOVE);
        Eventually.holds(() -> near.get("/actuator/health").expect(503));

        doctor("--url=" + near.url()).expect("setup.broker", WARNING, "cannot be restored", "is not a socket");
    }

    @Test
    void needsTheTokenAndAPeerThatExists() {
        String token = "a-token-that-only-this-test-uses";
        TestBroker far = start("far");
        TestBroker near = start("near", "boltmem.token=" + token, "boltmem.peers=127.0.0.1:" + far.peerPort());
        far.awaitLinks("near", "tcp", 1);

        Machine.Run refused = doctor("--url=" + near.url(), "--peer=far");
        refused.expect("setup.broker", WARNING, "401", "BOLTMEM_TOKEN");
        refused.expect("setup.port.rdma_en2", NOT_MEASURED, "the broker may be using the port");
        refused.expect("peer.push", BLOCKING, "401");

        machine.environment().put("BOLTMEM_TOKEN", token);
        Machine.Run run = doctor("--url=" + near.url() + "/", "--peer=far");
        run.expect("peer.push", WARNING, "over tcp", "RDMA is switched off");
        run.expect("peer.bytes", OK);
        assertThat(run.out()).doesNotContain(token);

        Machine.Run misnamed = doctor("--url=" + near.url(), "--peer=near");
        misnamed.expect("peer.push", BLOCKING, "no peer called \"near\"; it has far");
        misnamed.expect("peer.bytes", NOT_MEASURED);
        assertThat(misnamed.status()).isEqualTo(1);
    }

    @Test
    void aFullPeerAndAWrongByteAreReportedAndLeaveNothingBehind() throws IOException {
        TestBroker far = start("far", "boltmem.capacity=16MiB", "boltmem.slab-size=16MiB");
        TestBroker near = start("near", TestBroker.peersSetting(far));
        near.awaitLinkWith(far, "tcp");

        far.create("filler", 16 << 20);
        doctor("--url=" + near.url(), "--peer=far").expect("peer.push", BLOCKING, "No room");
        near.awaitEmpty();
        far.emptyOut();

        List<String> regionsMeanwhile = new ArrayList<>();
        HttpServer proxy = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        proxy.createContext("/", exchange -> {
            String path = exchange.getRequestURI().toString();
            Reply reply = near.send(
                    exchange.getRequestMethod(), path, exchange.getRequestBody().readAllBytes());
            byte[] body = reply.bytes();
            if (body.length == SIZE) {
                body[SIZE - 2] ^= 1;
                Stream.of(near, far)
                        .flatMap(
                                broker -> broker.json("/regions").get("regions").valueStream())
                        .forEach(region -> regionsMeanwhile.add(region.hasNonNull("expiresAt") ? "expires" : "stays"));
            }
            exchange.sendResponseHeaders(reply.status(), body.length == 0 ? -1 : body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        proxy.start();
        try {
            doctor("--url=http://127.0.0.1:" + proxy.getAddress().getPort(), "--peer=far")
                    .expect("peer.bytes", BLOCKING, "first at byte " + (SIZE - 2));
        } finally {
            proxy.stop(0);
        }
        assertThat(regionsMeanwhile).containsExactly("expires", "expires", "expires");
        near.awaitEmpty();
        far.awaitEmpty();
    }

    private TestBroker start(String node, String... settings) {
        brokers.add(TestBroker.start(node, settings));
        return brokers.get(brokers.size() - 1);
    }

    private Machine.Run doctor(String... more) {
        Stream<String> usual = Stream.of("--json", "--size=" + SIZE, "--library=" + ports.library());
        return machine.doctor(Stream.concat(usual, Stream.of(more)).toArray(String[]::new));
    }
}
