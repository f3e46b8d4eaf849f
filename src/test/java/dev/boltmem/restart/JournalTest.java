package dev.boltmem.restart;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.cache.SavedEntry;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.region.Description;
import dev.boltmem.region.Owner;
import dev.boltmem.region.Region;
import dev.boltmem.region.SavedRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JournalTest {
    private static final Map<String, Long> SLABS = Map.of("s_e_1", 65_536L, "s_e_2", 16_384L);

    private final List<SharedMemory> memories = new ArrayList<>();

    @AfterEach
    void unmap() {
        memories.forEach(SharedMemory::close);
    }

    /** Every later release must read this file as it is. */
    @Test
    void readsVersion1() throws IOException {
        KeptState state = KeptState.read(opened(fixture()), SLABS);

        Owner owner = new Owner("wr_0123456789abcdef", 4300);
        assertThat(state.regions().get("s_e_1"))
                .containsExactly(
                        new SavedRegion(
                                "r_e_1",
                                "kv",
                                new Description(128, "int32", List.of(4L, 8L), Map.of("ä", "ö")),
                                "s_e_1",
                                0,
                                null,
                                Instant.parse("2027-01-01T12:00:00Z"),
                                new Region.Status(true, 3, null, null),
                                "r_f_9",
                                false,
                                true),
                        new SavedRegion(
                                "r_e_3",
                                null,
                                new Description(20_000, null, null, Map.of()),
                                "s_e_1",
                                32_768,
                                owner,
                                null,
                                new Region.Status(false, 0, "It is wrong.", "it was deleted"),
                                null,
                                true,
                                false));
        assertThat(state.entries().get("s_e_2"))
                .containsExactly(new SavedEntry("22".repeat(32), "11".repeat(32), "00".repeat(32), 3, "s_e_2", 0));
        assertThat(state.connections().values()).containsExactly(new KeptState.Connection(owner, Set.of("s_e_1")));
        assertThat(state.linkProcesses().values()).containsExactly(new KeptState.LinkProcess(4244, 1_798_804_800_000L));
    }

    @ParameterizedTest
    @CsvSource({
        "0, does not start as a record",
        "8, version 2147483647",
        "12, lies outside it",
        "16, byte 16 is damaged",
        "20, byte 16 is damaged"
    })
    void refusesADamagedRecord(int at, String cause) throws IOException {
        byte[] bytes = fixture();
        ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putInt(at, Integer.MAX_VALUE);
        assertThatThrownBy(() -> opened(bytes)).hasMessageContaining(cause);
    }

    @Test
    void refusesARegionOutsideItsSlab() throws IOException {
        Journal journal = opened(fixture());
        assertThatThrownBy(() -> KeptState.read(journal, Map.of("s_e_1", 49_152L, "s_e_2", 16_384L)))
                .hasMessageContaining("20000 bytes at offset 32768 of slab s_e_1");
    }

    @Test
    void theLatestMemoryAlwaysHasAllThatWasWritten() throws IOException {
        Journal journal = new Journal(memories::add);
        Map<String, String> expected = new HashMap<>();
        Random random = new Random(1);
        for (int i = 1; i <= 20_000; i++) {
            String key = "k" + random.nextInt(3000);
            String value = random.nextInt(4) == 0 ? null : i + "x".repeat(random.nextInt(4000));
            journal.write(List.of(new Journal.Change(key, value)));
            expected.compute(key, (same, earlier) -> value);
            if (i % 2000 == 0) {
                Journal next = new Journal(moved -> {});
                next.open(memories.get(memories.size() - 1));
                assertThat(next.all("", String.class)).isEqualTo(expected);
            }
        }
        assertThat(memories).hasSizeBetween(3, 10);
    }

    /** It ends with half of an entry beyond its end, as a kill leaves it. */
    private static byte[] fixture() throws IOException {
        try (var file = JournalTest.class.getResourceAsStream("/keeper-record-v1.bin")) {
            return file.readAllBytes();
        }
    }

    private Journal opened(byte[] bytes) throws IOException {
        SharedMemory memory = SharedMemory.create(16_384);
        memories.add(memory);
        RawMemory.view(memory.address(), bytes.length).put(bytes);
        Journal journal = new Journal(moved -> {});
        journal.open(memory);
        return journal;
    }
}
