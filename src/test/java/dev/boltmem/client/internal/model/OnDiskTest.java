package dev.boltmem.client.internal.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The Python suite holds the two loaders to each other, on whole folders. */
class OnDiskTest {
    @Test
    void aModelIsNamedAfterItsPath() {
        assertThat(Stream.of(
                                "/m/Qwen3-8B/.",
                                "/m/Qwen3-8B.safetensors",
                                "/m/Qwen3-8B/model.safetensors",
                                "/m/Qwen3-8B/model.safetensors.index.json",
                                "/m/(Qwen3 8B)",
                                "/hub/models--Qwen--Qwen3-8B/snapshots/0a1b/model.safetensors")
                        .map(path -> OnDisk.usualName(Path.of(path))))
                .containsOnly("Qwen3-8B");
        assertThatThrownBy(() -> OnDisk.usualName(Path.of("/"))).hasMessageContaining("--name");
    }

    @Test
    void theHubsCacheIsWhereItsLibraryPutsIt() {
        assertThat(HubCache.folder(Map.of("HOME", "/h"))).hasToString("/h/.cache/huggingface/hub");
        assertThat(HubCache.folder(Map.of("XDG_CACHE_HOME", "/x"))).hasToString("/x/huggingface/hub");
        assertThat(HubCache.folder(Map.of("HOME", "/h", "XDG_CACHE_HOME", "/x", "HF_HOME", "~/hf")))
                .hasToString("/h/hf/hub");
        assertThat(HubCache.folder(Map.of("HF_HOME", "/hf", "HF_HUB_CACHE", "/c")))
                .hasToString("/c");
    }
}
