package dev.boltmem.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.client.Broker;
import dev.boltmem.client.CacheReservation;
import dev.boltmem.client.PrefixCache;
import dev.boltmem.client.Programs;
import dev.boltmem.client.Region;
import dev.boltmem.client.SharedBrokers;
import dev.boltmem.process.ProcessName;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Runs the commands in this JVM, against real brokers. */
class CommandsTest {
    private static final TestBroker HERE = SharedBrokers.HERE;
    private static final TestBroker THERE = SharedBrokers.THERE;

    @TempDir
    Path folder;

    private byte[] input = new byte[0];
    private boolean terminal;

    @AfterEach
    void emptyOut() {
        SharedBrokers.emptyOut();
    }

    @Test
    void createsListsAndRemoves() {
        String id = run("create kv --dtype float16 --shape 2,512 -l model=a,b --ttl 600")
                .expect(0)
                .out()
                .strip();
        run("create --size 3").expect(0);

        assertThat(HERE.json("/regions/kv").get("id").asString()).isEqualTo(id);
        assertThat(run("ls").expect(0).out().lines())
                .hasSize(3)
                .element(1)
                .asString()
                .matches("kv +" + id + " +2KiB +float16\\[2,512] +open +0 +\\S+Z +model=a,b");
        assertThat(json(run("ls --json -l model=a,b")).get("regions")).containsExactly(HERE.json("/regions/kv"));
        assertThat(run("ls kv absent").expect(4).out()).contains(id);

        assertThat(run("rm absent kv").expect(4).err()).contains("absent");
        HERE.get("/regions/kv").expect(404);
        assertThat(json(run("rm -f kv --json")).get("deleted")).isEmpty();
    }

    @Test
    void searchesAndOrdersHereAndOnAPeer() {
        List.of("kv-1", "weights", "KV-2", "kv-3").forEach(name -> THERE.create(name, 1));
        HERE.create("kv-here", 1);

        assertThat(column(0, "ls --search kv")).containsExactly("kv-here");
        assertThat(column(0, "ls --node studio-2")).containsExactly("kv-1", "weights", "KV-2", "kv-3");
        assertThat(column(0, "ls --node studio-2 -s kv --order newest --limit 2"))
                .containsExactly("kv-3", "KV-2");
        run("ls --node nobody").expect(4);
        assertThat(run("ls --node studio-2 --all-nodes").expect(2).err()).contains("either");
        assertThat(run("ls kv-here --order newest").expect(2).err()).contains("Named regions");
        assertThat(run("ls --limit 0").expect(2).err()).contains("at least 1");
    }

    @Test
    void removesWhatHasEveryLabelAndNothingElse() {
        run("create a --size 1KiB -l job=7 -l kind=kv").expect(0);
        run("create --size 2KiB -l job=7 -l kind=kv").expect(0);
        run("create b --size 1 -l job=7").expect(0);
        run("create c --size 1 -l job=70 -l kind=kv").expect(0);
        run("push b studio-2").expect(0);

        assertThat(run("rm").expect(2).err()).contains("names or --label");
        run("rm a -l job=7").expect(2);
        assertThat(run("rm -l job").expect(2).err()).contains("KEY=VALUE");
        assertThat(run("rm -l job=8 -l job=7").expect(4).err()).contains("no region with job=8 and job=7");
        run("rm -f -l job=").expect(0);
        assertThat(column(0, "ls")).hasSize(4);

        assertThat(run("rm -l job=7 -l kind=kv").expect(0).out()).isEqualTo("Deleted 2 regions on studio-1: 3 KiB.\n");
        assertThat(json(run("rm -l job=7 --node studio-2 --json")).toString()).isEqualTo("{\"deleted\":[\"b\"]}");
        assertThat(column(0, "ls --all-nodes")).containsExactly("studio-1", "studio-1");
        assertThat(column(0, "ls")).containsExactly("b", "c");
    }

    @Test
    void holdsSaysWhoKeepsWhatAndStatusPointsToIt() {
        List.of("m", "m:0", "m:1", "more").forEach(name -> HERE.create(name, 1024));
        HERE.create("big", 1 << 20);
        assertThat(run("status").expect(0).out()).doesNotContain("boltmem holds");
        Holder hostile = new Holder("worker", "w_0", 1L, "a\033[2J.py");
        try (Hold first = HERE.inside().regions.open("more", Holder.transfer("t_1"));
                Hold second = HERE.inside().regions.open("more", hostile);
                Hold child = HERE.inside().regions.open("more", hostile.child());
                Broker one = Broker.connect(HERE.url());
                Broker other = Broker.connect(HERE.url())) {
            List<Region> held = Stream.concat(
                            Stream.of("m", "m:0", "m:1", "big").map(one::open), Stream.of(other.open("big")))
                    .toList();
            one.delete("big");
            long pid = ProcessHandle.current().pid();

            assertThat(run("status").expect(0).out()).contains("`boltmem holds --deleted`", "`boltmem holds`");
            assertThat(rows("holds"))
                    .satisfiesExactly(
                            row -> assertThat(row)
                                    .matches(pid + " " + ProcessName.of(pid)
                                            + " 5 1.05MiB 1MiB \\d+s worker big, m, m:0 and 1 more"),
                            row -> assertThat(row).matches("- - 1 16KiB - \\d+s transfer t_1 more"),
                            row -> assertThat(row)
                                    .startsWith("1 a\\u001b[2J.py 1 16KiB")
                                    .endsWith(" worker more"),
                            row -> assertThat(row).endsWith(" forked child more"));
            assertThat(column(2, "holds m --each")).containsExactly("m", "m:0", "m:1");
            assertThat(column(5, "holds --deleted --each")).containsExactly("deleted", "deleted");
            assertThat(json(run("holds --json " + first.region().id())).findValuesAsString("holder"))
                    .containsExactly("t_1", second.holder().id(), child.holder().id());
            held.forEach(Region::close);
        }
    }

    @Test
    void aHoldOnTheCacheIsNotADeletedRegion() {
        try (Broker broker = Broker.connect(HERE.url())) {
            PrefixCache cache = broker.prefixCache(Map.of("test", "holds"), 1);
            try (CacheReservation first = cache.reserve(Bytes.random(32, 1), 1024, null);
                    CacheReservation second = cache.reserve(Bytes.random(32, 2), 1024, null)) {
                assertThat(rows("holds")).singleElement().asString().matches(".* 2 32KiB - \\d+s worker cache");
            }
        }
    }

    @Test
    void aPushOverTcpSaysWhyOnlyOnRequest() {
        HERE.create("kv", 1);

        Programs.Result brief = run("push kv studio-2").expect(0);
        assertThat(brief.err()).isEmpty();
        assertThat(brief.out()).hasLineCount(1).contains("--verbose").doesNotContain("switched off");
        assertThat(run("pull kv studio-2 --verbose").expect(0).out()).containsOnlyOnce("RDMA is switched off");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 700_001, (64 << 20) + 1})
    void putsAndGetsFilesOverHttpAndThroughSharedMemory(int size) throws IOException {
        byte[] bytes = Bytes.random(size, size);
        Files.write(folder.resolve("in"), bytes);

        assertThat(json(run("put DIR/in data --seal --signal 2 --json"))
                        .get("sealed")
                        .asBoolean())
                .isTrue();
        assertThat(run("get data DIR/out --sealed --signal 2").expect(0).err()).isEmpty();

        Bytes.assertSame(HERE.read("data"), bytes);
        Bytes.assertSame(Files.readAllBytes(folder.resolve("out")), bytes);
    }

    @Test
    void usesStandardInputAndOutput() {
        HERE.create("text", "0123456789".getBytes(UTF_8));
        input = "abc".getBytes(UTF_8);

        run("put - text --offset 2").expect(0);

        assertThat(run("get text - --offset 1 --length 6").expect(0).out()).isEqualTo("1abc56");
    }

    @Test
    void aRefusedPutChangesNothing() throws IOException {
        HERE.create("small", new byte[] {1, 2});
        input = new byte[3];
        Files.write(folder.resolve("in"), input);
        Files.createFile(folder.resolve("empty"));

        run("put DIR/in small").expect(2);
        assertThat(run("put - small").expect(2).err()).contains("longer than the 2 bytes");
        run("put DIR/in small --label a=b").expect(5);
        run("put DIR/in new --size 2").expect(2);
        run("put DIR/in new --offset 1").expect(4);
        run("put DIR/in new --signal -1").expect(2);
        assertThat(run("put DIR/empty new").expect(2).err()).contains("empty");
        assertThat(run("put DIR/absent new").expect(1).err()).contains("absent: No such file");
        run("put DIR new").expect(1);

        assertThat(HERE.json("/regions").get("regions")).hasSize(1);
        assertThat(HERE.read("small")).containsExactly(1, 2);
    }

    @Test
    void aFailedGetLeavesTheFileAsItWas() throws IOException {
        HERE.create("kv", 10);
        Path old = Files.writeString(folder.resolve("old"), "precious");

        run("get absent DIR/old").expect(4);
        run("get kv DIR/old --sealed").expect(5);
        run("get kv DIR/old --length 11").expect(2);
        run("get kv DIR/new --offset 11").expect(2);
        run("get kv DIR/absent/new").expect(1);
        HERE.post("/regions/kv/fail", "{'reason': 'half written'}").expect(200);
        assertThat(run("get kv DIR/old").expect(4).err()).contains("half written");

        assertThat(folder.toFile().list()).containsExactly("old");
        assertThat(old).hasContent("precious");
    }

    @Test
    void getWritesThroughALinkAndKeepsTheFilesMode() throws IOException {
        HERE.create("kv", "new".getBytes(UTF_8));
        Path file = Files.setPosixFilePermissions(
                Files.writeString(folder.resolve("file"), "old"), PosixFilePermissions.fromString("rw-------"));
        Path link = Files.createSymbolicLink(folder.resolve("link"), file);

        run("get kv DIR/link").expect(0);

        assertThat(link).isSymbolicLink();
        assertThat(file).hasContent("new");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-------");
    }

    @Test
    void pushesPullsAndReports() {
        byte[] bytes = Bytes.random(5000, 6);
        HERE.create("kv", bytes);

        assertThat(run("push kv studio-2 --seal").expect(0).out()).contains("to kv on studio-2 over tcp");
        assertThat(json(run("pull kv studio-2 --as back --signal 4 --json"))
                        .get("state")
                        .asString())
                .isEqualTo("succeeded");

        Bytes.assertSame(HERE.read("back"), bytes);
        assertThat(HERE.json("/regions/back").get("signal").asInt()).isEqualTo(4);
        assertThat(run("ls kv --node studio-2").expect(0).out()).contains("sealed");
        run("push kv studio-2").expect(5);
        run("push kv nobody").expect(4);
        run("push kv studio-2 --as other --transport rdma").expect(8);
        run("rm kv --node studio-2").expect(0);
        THERE.get("/regions/kv").expect(404);
        assertThat(run("peers").expect(0).out()).containsPattern("studio-2 +up .*tcp:up");
        assertThat(run("status").expect(0).out()).contains("32 KiB of 2.06 GiB used", "1 of 1 up");
        assertThat(json(run("status --json")).at("/peers/0/node").asString()).isEqualTo("studio-2");
    }

    @Test
    void showsProgressOnlyOnATerminal() {
        HERE.create("kv", 3 << 20);
        SharedBrokers.CABLE.setSlow(true);

        assertThat(run("push kv studio-2").expect(0).err()).doesNotContain("\r");
        terminal = true;
        assertThat(run("push kv studio-2").expect(0).err())
                .contains("%", " of 3 MiB")
                .contains("\r\033[K");
        HERE.create("sealed", 3 << 20);
        HERE.post("/regions/sealed/seal", "").expect(200);
        assertThat(run("push sealed --all").expect(0).err()).contains("%", " of 3 MiB");
    }

    @Test
    void labelsAndReasonsCannotActOnTheTerminal() {
        String hostile = "\\u001b[2J\\u009b\\u202e\\nforged";
        HERE.post("/regions", "{'name': 'kv', 'size': 1, 'labels': {'" + hostile + "': '" + hostile + "'}}")
                .expect(201);
        HERE.post("/regions/kv/fail", "{'reason': '" + hostile + "'}").expect(200);

        for (String command : List.of("ls", "ls kv", "ls --json", "get kv -", "get kv DIR/out --json")) {
            Programs.Result result = run(command);
            assertThat(result.out() + result.err())
                    .as(command)
                    .contains("\\u001b[2J")
                    .matches("[ -~\n]+")
                    .doesNotContain("\nforged");
        }
    }

    @Test
    void failuresHaveTheirExitCodesAndTheBrokersDetail() throws IOException {
        HERE.create("kv", 1);
        String detail = HERE.post("/regions", "{'name': 'kv', 'size': 1}").problem(409, "name_taken");

        assertThat(run("create kv --size 1").expect(5).err()).isEqualTo("boltmem: " + detail + "\n");
        assertThat(JsonMapper.shared()
                        .readTree(run("create kv --size 1 --json").expect(5).err())
                        .get("code")
                        .asString())
                .isEqualTo("name_taken");
        run("create --size 1TiB").expect(7);
        assertThat(run("create --size lots").expect(2).err()).contains("64MiB");
        assertThat(run("create").expect(2).err()).contains("--size");
        assertThat(run("ls --frobnicate").expect(2).err()).contains("--frobnicate", "boltmem ls --help");
        assertThat(run("list").expect(2).err()).contains("no command \"list\"", "ls, create");
        try (Socket notListening = new Socket()) {
            notListening.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            assertThat(runExactly("ls", "--url", "http://127.0.0.1:" + notListening.getLocalPort())
                            .expect(3)
                            .err())
                    .contains("Is it running?");
        }
    }

    @Test
    void helpAndTheManualListEveryExitCode() throws IOException {
        String help = runExactly("--help").expect(0).out();
        String manual = Files.readString(Path.of("docs/command-line.md"));

        ExitCode.meanings().forEach((code, meaning) -> {
            assertThat(help).contains(meaning);
            assertThat(manual).contains("| " + code + " | " + meaning + " |");
        });
        assertThat(runExactly("doctor", "--help").expect(0).out()).contains("boltmem doctor");
        runExactly("help", "list").expect(2);
        assertThat(runExactly("help", "put").expect(0).out()).contains("boltmem put", "--seal");
        assertThat(runExactly("--version").expect(0).out())
                .isEqualTo("boltmem " + HERE.json("/node").get("version").asString() + "\n");
    }

    /** Without the heading, and with one space between cells. */
    private List<String> rows(String line) {
        return run(line)
                .expect(0)
                .out()
                .lines()
                .skip(1)
                .map(row -> row.replaceAll(" +", " "))
                .toList();
    }

    private List<String> column(int number, String line) {
        return rows(line).stream().map(row -> row.split(" ", -1)[number]).toList();
    }

    private static JsonNode json(Programs.Result result) {
        return JsonMapper.shared().readTree(result.expect(0).out());
    }

    private Programs.Result run(String line) {
        return runExactly(Stream.of((line + " --url " + HERE.url()).split(" "))
                .map(word -> word.replace("DIR", folder.toString()))
                .toArray(String[]::new));
    }

    private Programs.Result runExactly(String... arguments) {
        return InProcess.run(input, terminal, arguments);
    }
}
