package dev.boltmem.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.client.Checkpoints;
import dev.boltmem.client.Programs;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Models and relays, on a chain of three nodes: a to b to c. Commands go to a, which needs a token. */
@TestInstance(PER_CLASS)
class ClusterCommandsTest {
    private static final String TOKEN = "a-token-that-only-the-tests-use-0123456789";
    private static final int SIZE = 32 << 10;

    private final TestBroker c = TestBroker.start("c");
    private final TestBroker b = TestBroker.start("b", TestBroker.peersSetting(c));
    private final TestBroker a = TestBroker.start("a", TestBroker.peersSetting(b), "boltmem.token=" + TOKEN);
    private Path folder;

    @BeforeEach
    void writeModel(@TempDir Path empty) throws IOException {
        folder = empty;
        Checkpoints.writeSharded(folder.resolve("llama"), SIZE, 1);
        Eventually.holds(() -> assertThat(run("ls none --node c").err()).containsIgnoringCase("no region"));
        Eventually.holds(() -> c.get("/regions/none?node=a").problem(404, "region_not_found"));
    }

    @AfterEach
    void emptyOut() {
        run("unload -f llama").expect(0);
        List.of(b, c).forEach(TestBroker::emptyOut);
    }

    @AfterAll
    void stop() {
        List.of(a, b, c).forEach(TestBroker::close);
    }

    @Test
    void aSecondPushToAllSkipsEverything() {
        assertThat(run("load DIR/llama").expect(0).out()).isEqualTo("Loaded llama: 3 tensors in 64 KiB.\n");

        assertThat(run("push llama --all").expect(0).out())
                .containsPattern("\nb +a +succeeded +64\\S+ +0")
                .containsPattern("\nc +b +succeeded +64\\S+ +0");
        Bytes.assertSame(c.read("llama:1"), Bytes.random(SIZE, 2));

        JsonNode second = json(run("push llama --all --json").expect(0).out());
        assertThat(second.get("bytesDone").asLong()).isZero();
        assertThat(second.get("bytesSkipped").asLong()).isEqualTo(2L * (2 * SIZE + c.read("llama").length));
    }

    @Test
    void otherContentUnderTheNameIsAConflictOnThatNodeAlone() throws IOException {
        Path other = Checkpoints.writeSharded(folder.resolve("other"), SIZE, 7);
        InProcess.run("load", other.toString(), "--name", "llama", "--url", b.url())
                .expect(0);
        run("load DIR/llama").expect(0);

        Programs.Result refused = run("push llama --all").expect(5);

        assertThat(refused.out())
                .containsPattern("\nb +a +failed .*other content")
                .containsPattern("\nc +. +succeeded");
        assertThat(refused.err()).contains("did not reach b");
        assertThat(json(run("push llama --all --json").expect(5).err())
                        .at("/broadcast/nodes/0/error/code")
                        .asString())
                .isEqualTo("name_taken");
        Bytes.assertSame(b.read("llama:0"), Bytes.random(SIZE, 7));
        Bytes.assertSame(c.read("llama:0"), Bytes.random(SIZE, 1));
    }

    @Test
    void unloadRemovesAModelWithItsPartsAndNothingElse() {
        assertThat(json(run("load DIR/llama --json").expect(0).out()).get("parts"))
                .hasSize(2);
        run("load DIR/llama").expect(0);
        run("create plain --size 100").expect(0);

        assertThat(run("unload plain llama").expect(1).err()).contains("plain is not the manifest");

        run("unload llama").expect(4);
        run("rm plain").expect(0);
        assertThat(json(run("ls --json").out()).get("regions")).isEmpty();
    }

    @Test
    void badArgumentsAndFilesAreExplained() throws IOException {
        Files.writeString(folder.resolve("llama/2.safetensors"), "GGUF and more");

        assertThat(run("load DIR/llama").expect(1).err()).contains("2.safetensors is a GGUF file");
        assertThat(run("push llama").expect(2).err()).contains("NODE or --all");
        run("push llama b --all").expect(2);
        run("push llama --all --as other").expect(2);
        run("push llama --all").expect(4);
    }

    @Test
    void pushPullAndRmActOnTheWholeModel() throws IOException {
        Files.writeString(folder.resolve("llama/config.json"), "{}");
        run("load DIR/llama").expect(0);

        run("push llama c").expect(0);
        assertThat(run("models").expect(0).out()).containsPattern("\nllama +74\\S+ +whole +a,c +/.*/llama\n");
        String fingerprint = run("models llama --fingerprint").expect(0).out();
        run("rm llama").expect(0);
        assertThat(run("ls --json").out()).isEqualTo("{\"regions\":[]}\n");

        run("pull llama c").expect(0);
        assertThat(run("models llama --fingerprint").out())
                .startsWith("sha256:")
                .isEqualTo(fingerprint);
        run("rm llama --node c").expect(0);
        assertThat(c.json("/regions").get("regions")).isEmpty();
        run("pull llama c").expect(4);
        assertThat(run("push llama c --as other").expect(2).err()).contains("no --as");
    }

    @Test
    void replaceTakesThePlaceOfAnotherModelOrOfAStub() throws IOException {
        Path other = Checkpoints.writeSharded(folder.resolve("other"), SIZE, 7);
        InProcess.run("load", other.toString(), "--name", "llama", "--url", b.url())
                .expect(0);
        run("load DIR/llama").expect(0);
        // What `push llama c` used to leave.
        String manifestId =
                json(run("ls llama --json").out()).at("/regions/0/id").asString();
        run("push " + manifestId + " c").expect(0);

        assertThat(run("pull llama b").expect(5).err()).contains("--replace");
        assertThat(run("push llama --all").expect(5).err()).contains("did not reach b, c", "--replace");
        run("push llama --all --replace").expect(0);

        List.of(b, c).forEach(node -> Bytes.assertSame(node.read("llama:0"), Bytes.random(SIZE, 1)));
        assertThat(run("push llama:0 b --replace").expect(2).err()).contains("is no model");
    }

    @Test
    void aRelayedPushShowsItsRouteAndTopologyTheChain() {
        run("load DIR/llama").expect(0);

        assertThat(run("push llama:0 c").expect(0).out()).contains("along a -> b -> c");
        assertThat(run("push llama:0 b").expect(0).out()).doesNotContain("along");
        assertThat(run("topology").expect(0).out())
                .contains("Nodes: a, b, c")
                .containsPattern("\na +b +tcp +up .*\nb +c +tcp +up");
        assertThat(json(run("topology --json").expect(0).out()).get("links")).hasSize(2);
    }

    @Test
    void unloadsOnAnotherNodeAlone() {
        run("load DIR/llama").expect(0);
        run("push llama c").expect(0);
        c.create("plain", 1);

        assertThat(run("unload plain llama --node c").expect(4).err()).contains("Node c has no model \"plain\"");

        assertThat(c.json("/regions").findValuesAsString("name")).containsExactly("plain");
        assertThat(run("models").out()).containsPattern("\nllama +\\S+ +whole +a +/");
        run("unload -f llama --node c").expect(0);
        run("unload -f llama --node nobody").expect(4);
    }

    @Test
    void listsEveryNodeThatAnswersAndNamesTheOthers() {
        run("load DIR/llama").expect(0);
        run("push llama:1 c").expect(0);
        b.create("other", 1);

        assertThat(run("ls --all-nodes -s :1").expect(0).out()).matches("NODE .*\na +llama:1 .*\nc +llama:1 .*\n");
        Programs.Result named = run("ls other absent --all-nodes").expect(4);
        assertThat(named.out()).matches("NODE .*\nb +other .*\n");
        assertThat(named.err()).hasLineCount(1).contains("absent");

        try (TestBroker d = TestBroker.start("d", TestBroker.peersSetting(c))) {
            d.awaitLinkWith(c, "tcp");
        }
        Programs.Result partial = InProcess.run("ls", "--all-nodes", "-s", "other", "--json", "--url", c.url())
                .expect(8);
        assertThat(json(partial.out()).get("regions").findValuesAsString("node"))
                .containsExactly("b");
        assertThat(json(partial.out()).get("unanswered").findValuesAsString("node"))
                .containsExactly("d");
        assertThat(partial.err()).contains("The regions of d are not listed");
        Eventually.holds(() -> c.delete("/peers/d").expect(200));
        Eventually.holds(() -> assertThat(run("topology --json").out()).doesNotContain("\"d\""));
    }

    @Test
    void aMissingOrWrongTokenHasItsExitCode() {
        assertThat(InProcess.run("ls", "--url", a.url()).expect(6).err()).containsIgnoringCase("token");
        InProcess.run("ls", "--url", a.url(), "--token", "wrong").expect(6);
    }

    private static JsonNode json(String text) {
        return JsonMapper.shared().readTree(text);
    }

    private Programs.Result run(String line) {
        return InProcess.run(Stream.of((line + " --url " + a.url() + " --token " + TOKEN).split(" "))
                .map(word -> word.replace("DIR", folder.toString()))
                .toArray(String[]::new));
    }
}
