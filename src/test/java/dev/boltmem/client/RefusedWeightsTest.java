package dev.boltmem.client;

import static dev.boltmem.client.Checkpoints.entry;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Loads that fail say why, and leave nothing behind. */
class RefusedWeightsTest extends ClientTestBase {
    private static final String LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 49\n";
    private static final String ONE = entry("a", "U8", "1", 0, 1);

    @TempDir
    Path folder;

    private void assertRefused(Path path, String cause) {
        assertThatThrownBy(() -> broker.loadSafetensors(path, "m"))
                .as(cause)
                .isInstanceOf(InvalidWeightsException.class)
                .hasMessageContaining(cause);
        assertThat(broker.regions()).isEmpty();
    }

    private void assertFileRefused(byte[] content, String cause) throws IOException {
        assertRefused(Files.write(folder.resolve("file"), content), cause);
    }

    private void assertHeaderRefused(String members, int dataBytes, String cause) throws IOException {
        assertFileRefused(Checkpoints.file("{" + members + "}", new byte[dataBytes]), cause);
    }

    private void assertIndexRefused(String weightMap, String cause) throws IOException {
        Checkpoints.writeIndex(folder, weightMap);
        assertRefused(folder, cause);
    }

    @Test
    void anotherFormatOrAFileCutAtAnyByte() throws IOException {
        assertFileRefused(LFS_POINTER.getBytes(UTF_8), "is a Git LFS pointer");
        assertFileRefused(Arrays.copyOf("GGUF\3".getBytes(UTF_8), 100), "is a GGUF file");
        assertFileRefused(Arrays.copyOf("PK\3\4".getBytes(UTF_8), 100), "is a zip archive");
        assertFileRefused("<!DOCTYPE html>".getBytes(UTF_8), "is not a safetensors file");
        byte[] whole = Checkpoints.file("{" + ONE + "}", new byte[1]);
        for (int size = 0; size < whole.length; size++) {
            assertFileRefused(Arrays.copyOf(whole, size), "is truncated: it has " + size + " bytes");
        }
        whole[10] = (byte) 0xff;
        assertFileRefused(whole, "byte 2 is not UTF-8");
    }

    @Test
    void aBadHeader() throws IOException {
        for (String notJson : List.of(
                "'a':",
                "'a':NaN",
                "'a':01",
                "'a':[1,]",
                "'\n':1",
                "'\\x':1",
                "} {",
                "'\\u004Ł':1",
                "'a':1e99999999999",
                "'a':" + "1".repeat(1001))) {
            assertHeaderRefused(notJson, 0, "not JSON");
        }
        assertHeaderRefused("'\\ud800':1", 0, "half a surrogate pair");
        assertHeaderRefused("'__metadata__':{'a':'\\ud83d\\ude00\\ude00'}", 0, "half a surrogate pair");
        assertHeaderRefused("'a':" + "[".repeat(200_000), 0, "nested too deeply");
        assertHeaderRefused("'a':" + "[".repeat(64) + "]".repeat(64), 0, "nested too deeply");
        assertHeaderRefused(ONE + "," + ONE, 1, "'a' appears twice");
        assertHeaderRefused("'__metadata__':{'step':1}", 0, "text to text");
        assertHeaderRefused("'a':{'dtype':'U8'}", 0, "needs dtype, shape and data_offsets");
        assertHeaderRefused(entry("a", "F128", "1", 0, 16), 16, "unknown dtype \"F128\"");
        for (String shape : List.of("-1,-1", "true", "1.0", "1e0", "null", "18446744073709551617")) {
            assertHeaderRefused(entry("a", "U8", shape, 0, 1), 1, "must list whole numbers");
        }
        assertHeaderRefused(entry("a", "U8", "1", 1, 0), 1, "a start and an end");
        assertHeaderRefused(entry("a", "U8", "1,".repeat(32) + 1, 0, 1), 1, "33 dimensions");
        assertHeaderRefused(entry("a", "U8", "0,4294967296,4294967296", 0, 0), 0, "too large");
        assertHeaderRefused(entry("a", "F4", "3", 0, 2), 2, "whole bytes");
        assertHeaderRefused(entry("a", "F64", "" + (1L << 58), 0, 0), 0, "takes " + (1L << 61));
        assertHeaderRefused(ONE + "," + entry("b", "U8", "2", 0, 2), 2, "'a' and 'b' overlap");
        assertHeaderRefused(ONE + "," + entry("b", "U8", "2", 3, 5), 5, "2 bytes before tensor 'b'");
        assertHeaderRefused(ONE, 2, "1 bytes after its last");
        assertHeaderRefused(entry("a", "U8", "" + (1L << 50), 0, 1L << 50), 1, "truncated");
    }

    @Test
    void aBadPathOrIndex() throws IOException {
        assertRefused(folder, "0 .safetensors files");
        assertRefused(Files.createSymbolicLink(folder.resolve("link"), Path.of("blob")), "a link to blob");
        Checkpoints.writeSharded(folder, 10, 1);
        Files.createDirectory(folder.resolve("inner"));
        assertIndexRefused("", "no weight_map");
        assertIndexRefused("'embed':'9.safetensors'", "'9.safetensors', which is missing");
        assertIndexRefused("'embed':'inner'", "not a regular file");
        assertIndexRefused("'embed':'2.safetensors'", "does not have it");
        assertIndexRefused("'embed':'1.safetensors','x':'./1.safetensors'", "is in both");
        assertIndexRefused("'embed':'inner/../1.safetensors'", "no file in its folder");
        assertIndexRefused("'embed':'" + folder.resolve("1.safetensors") + "'", "no file in its folder");
        Files.writeString(folder.resolve(Checkpoints.INDEX), LFS_POINTER);
        assertRefused(folder, "index.json is a Git LFS pointer");
    }

    @Test
    void aBadNameOrConnection() throws IOException {
        Checkpoints.writeSharded(folder, 10, 1);
        for (String name : List.of("", "r_1", "a b", "x".repeat(199))) {
            assertThatThrownBy(() -> broker.loadSafetensors(folder, name))
                    .isInstanceOf(ApiException.InvalidRequest.class);
        }
        assertThatThrownBy(() -> remote.loadSafetensors(folder, "m")).isInstanceOf(NotLocalException.class);

        Region bystander = broker.create(RegionSpec.ofSize(8).name("m:1"));
        assertThatThrownBy(() -> broker.loadSafetensors(folder, "m")).isInstanceOf(ApiException.NameTaken.class);
        assertThat(broker.regions().map(Region::id)).containsExactly(bystander.id());
    }

    @Test
    void aFailureMidwayGivesTheMemoryBack() throws IOException {
        Checkpoints.writeSharded(folder, 10_000, 1);

        assertThatThrownBy(() -> broker.loadSafetensors(
                        folder, "m", (done, all) -> Thread.currentThread().interrupt()))
                .hasMessageContaining("interrupted");
        assertThat(Thread.interrupted()).isTrue();
        assertThat(broker.regions()).isEmpty();

        assertThatThrownBy(() -> broker.loadSafetensors(folder, "m", (done, all) -> cut("2.safetensors")))
                .hasMessageContaining("2.safetensors changed while it was being loaded");
        assertThat(broker.regions()).isEmpty();
        awaitFigure("usedBytes", 0);
    }

    private void cut(String fileName) {
        try (RandomAccessFile file =
                new RandomAccessFile(folder.resolve(fileName).toFile(), "rw")) {
            file.setLength(1000);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
