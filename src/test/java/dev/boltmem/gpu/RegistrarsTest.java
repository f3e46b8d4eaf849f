package dev.boltmem.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.Json;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Sizes;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Registration;
import dev.boltmem.memory.Slab;
import dev.boltmem.memory.SlabFactory;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.MetalDevice;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.testing.TestBroker;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Every test also checks that the doubles saw no misuse, and that each retain count is back at zero. */
class RegistrarsTest {
    private static final int SLAB_BYTES = 4 << 20;
    private static final long OFFSET = 3 * Slab.PAGE_BYTES;

    private final MeterRegistry meters = new SimpleMeterRegistry();
    private final List<FrameworkRegistrar> registrars = new ArrayList<>();
    private final List<SharedMemory> memories = new ArrayList<>();
    private AppleDoubles doubles;

    @BeforeEach
    void installDoubles(@TempDir Path folder) throws IOException {
        doubles = AppleDoubles.installIn(folder, "");
    }

    @AfterEach
    void nothingIsLeakedOrMisused() throws IOException {
        registrars.forEach(FrameworkRegistrar::close);
        memories.forEach(SharedMemory::close);
        assertThat(doubles.violations()).isEmpty();
        assertThat(doubles.liveObjects()).isEmpty();
    }

    @Test
    void iosurfaceCanBeSwitchedOff() throws IOException {
        try (TestBroker broker = TestBroker.start(
                "mac", "boltmem.gpu.iosurface=false", "boltmem.gpu.framework-root=" + doubles.root())) {
            JsonNode region = broker.post("/regions", "{'size': 1}").expect(201).json();
            assertThat(region.at("/unavailable/iosurface").asString()).contains("boltmem.gpu.iosurface");
            assertThat(region.at("/registrations/iosurface").isNull()).isTrue();
            assertThat(region.at("/registrations/metal").isObject()).isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource({"metal, device", "iosurface, id"})
    void wrapsASlabAndLeavesItsZeros(String kind, String identity) throws IOException {
        FrameworkRegistrar registrar = registrar(kind, realOnAMac());
        Slab slab = slab();
        registrar.register(slab);

        Registration registration = describe(registrar, slab);
        assertThat(registration.reason()).isNull();
        JsonNode json = Json.MAPPER.valueToTree(registration.details());
        assertThat(json.propertyNames()).containsExactly(identity, "offset");
        assertThat(json.get("offset").asLong()).isEqualTo(OFFSET);
        assertThat(registrar.kind()).isEqualTo(kind);
        assertThat(registrar.unavailable()).isNull();
        assertThat(RawMemory.view(slab.address(), SLAB_BYTES)).isEqualTo(ByteBuffer.allocate(SLAB_BYTES));
        assertThat(count(kind, "succeeded")).isEqualTo(1);
        assertThat(wrappedSlabs(registrar)).isEqualTo(1);

        registrar.unregister(slab);
        assertThat(describe(registrar, slab).details()).isNull();
        assertThat(wrappedSlabs(registrar)).isZero();
    }

    @Test
    void theGpuWritesASlabInPlace() throws IOException {
        Slab slab = slab();
        ByteBuffer bytes = RawMemory.view(slab.address(), SLAB_BYTES).putLong(8, 0x1122334455667788L);
        try (MetalDevice device = MetalDevice.open(realOnAMac());
                MetalDevice.Buffer buffer = device.wrap(slab.address(), SLAB_BYTES)) {
            buffer.blit(8, buffer, SLAB_BYTES - 8, 8, 60_000);
        }
        assertThat(bytes.getLong(SLAB_BYTES - 8)).isEqualTo(0x1122334455667788L);
    }

    @Test
    void showsTheDevicesNameAndEachSurfacesOwnId() throws IOException {
        FrameworkRegistrar metal = registrar("metal", doubles.root());
        FrameworkRegistrar surfaces = registrar("iosurface", doubles.root());
        Slab first = slab();
        Slab second = slab();
        metal.register(first);
        surfaces.register(first);
        surfaces.register(second);

        assertThat(describe(metal, first).details()).isEqualTo(new MetalRegistrar.Details("Double GPU", OFFSET));
        assertThat(describe(surfaces, first).details()).isEqualTo(new IoSurfaceRegistrar.Details(41, OFFSET));
        assertThat(describe(surfaces, second).details()).isEqualTo(new IoSurfaceRegistrar.Details(42, OFFSET));
        assertThat(doubles.liveObjects()).containsExactlyInAnyOrder("MTLDevice", "MTLBuffer", "IOSurface", "IOSurface");

        metal.unregister(first);
        surfaces.unregister(first);
        assertThat(doubles.liveObjects()).containsExactlyInAnyOrder("MTLDevice", "IOSurface");
    }

    @ParameterizedTest
    @CsvSource({
        "metal, nil_default",
        "metal, empty_device_list",
        "metal, max_buffer=4194304",
        "iosurface, remapped_surface",
        "iosurface, surface_needs_rows"
    })
    void copesWith(String kind, String scenario) throws IOException {
        doubles.play(scenario);
        FrameworkRegistrar registrar = registrar(kind, doubles.root());
        Slab slab = slab();
        registrar.register(slab);

        assertThat(describe(registrar, slab).details()).isNotNull();
        assertThat(RawMemory.view(slab.address(), SLAB_BYTES)).isEqualTo(ByteBuffer.allocate(SLAB_BYTES));
    }

    @ParameterizedTest
    @CsvSource({
        "metal, nil_buffer, gave no buffer",
        "metal, empty_buffer, empty or short buffer",
        "metal, copied_buffer, 'a copy, not a view'",
        "iosurface, nil_surface, gave no surface",
        "iosurface, short_surface, short surface",
        "iosurface, copied_surface, 'a copy, not a view'",
        "iosurface, lock_fails, IOSurfaceLock",
        "iosurface, no_base_address, no base address"
    })
    void aRefusedSlabSaysWhyAndTheNextIsStillTried(String kind, String scenario, String cause) throws IOException {
        FrameworkRegistrar registrar = registrar(kind, doubles.root());
        Slab refused = slab();
        Slab accepted = slab();
        doubles.play(scenario);
        registrar.register(refused);
        doubles.play("");
        registrar.register(accepted);

        assertThat(describe(registrar, refused).reason()).contains(cause, "4 MiB", "boltmem.slab-size");
        assertThat(RawMemory.view(refused.address(), SLAB_BYTES)).isEqualTo(ByteBuffer.allocate(SLAB_BYTES));
        assertThat(describe(registrar, accepted).details()).isNotNull();
        assertThat(registrar.unavailable()).isNull();
        assertThat(count(kind, "failed")).isEqualTo(1);
    }

    @Test
    void aSlabPastMaxBufferLengthIsNeverOfferedToMetal() throws IOException {
        doubles.play("max_buffer=" + 2 * Sizes.MIB);
        FrameworkRegistrar registrar = registrar("metal", doubles.root());
        Slab slab = slab();
        registrar.register(slab);

        assertThat(describe(registrar, slab).reason()).contains("maxBufferLength of Double GPU is 2 MiB");
        assertThat(doubles.events()).isEmpty();
    }

    @Test
    void withNoDeviceAtAllMetalIsUnavailable() throws IOException {
        doubles.play("nil_default empty_device_list");
        assertUnavailable(registrar("metal", doubles.root()), "gave no device");
    }

    @ParameterizedTest
    @CsvSource({"metal, Metal", "iosurface, IOSurface"})
    void aMissingFrameworkIsNamed(String kind, String name) throws IOException {
        Files.delete(doubles.folder().resolve("System/Library/Frameworks/" + name + ".framework/" + name));
        assertUnavailable(registrar(kind, doubles.root()), name + ".framework");
    }

    @DisabledOnOs(OS.MAC)
    @ParameterizedTest
    @ValueSource(strings = {"metal", "iosurface"})
    void offAMacTheRemedyIsAMac(String kind) throws IOException {
        assertUnavailable(registrar(kind, ""), "run the broker on a Mac");
    }

    @ParameterizedTest
    @CsvSource({
        "metal, '', true",
        "iosurface, '', true",
        "metal, copied_buffer, false",
        "iosurface, copied_surface, false"
    })
    void anAdoptedSlabIsNeverWrittenTo(String kind, String scenario, boolean wrapped) throws IOException {
        doubles.play(scenario);
        FrameworkRegistrar registrar = registrar(kind, doubles.root());
        SharedMemory memory = slab().memory();
        byte[] content = new byte[SLAB_BYTES];
        Arrays.fill(content, (byte) 7);
        RawMemory.view(memory.address(), SLAB_BYTES).put(content);

        Slab adopted = new SlabFactory(
                        NodeIdentity.startingNow("a"), new MemoryHeadroom(Path.of("/")), List.of(registrar))
                .adopt("s_earlier_1", memory);

        assertThat(describe(registrar, adopted).details() != null).isEqualTo(wrapped);
        assertThat(RawMemory.view(memory.address(), SLAB_BYTES)).isEqualTo(ByteBuffer.wrap(content));
    }

    @Test
    void aClosedRegistrarMakesNoNativeCall() throws IOException {
        FrameworkRegistrar registrar = registrar("metal", doubles.root());
        registrar.close();
        assertUnavailable(registrar, "shutting down");
    }

    private void assertUnavailable(FrameworkRegistrar registrar, String words) throws IOException {
        Slab slab = slab();
        registrar.register(slab);
        assertThat(registrar.unavailable()).contains(words);
        assertThat(describe(registrar, slab)).isEqualTo(Registration.unavailable(registrar.unavailable()));
        assertThat(registrar.devices()).isNull();
        assertThat(count(registrar.kind(), "unavailable")).isEqualTo(1);
        registrar.unregister(slab);
    }

    private String realOnAMac() {
        return Os.isMac() ? "" : doubles.root();
    }

    private FrameworkRegistrar registrar(String kind, String root) {
        registrars.add(
                kind.equals("metal") ? new MetalRegistrar(root, meters) : new IoSurfaceRegistrar(true, root, meters));
        return registrars.get(registrars.size() - 1);
    }

    private Slab slab() throws IOException {
        SharedMemory memory = SharedMemory.create(SLAB_BYTES);
        memories.add(memory);
        return new Slab("s_" + memories.size(), memories.size(), memory);
    }

    private static Registration describe(FrameworkRegistrar registrar, Slab slab) {
        return registrar.describe(new Range(slab, OFFSET, Slab.PAGE_BYTES), 100);
    }

    private static int wrappedSlabs(FrameworkRegistrar registrar) {
        return Json.MAPPER.valueToTree(registrar.devices()).get("slabs").asInt();
    }

    private double count(String kind, String outcome) {
        return meters.get("boltmem.registrations")
                .tags("kind", kind, "outcome", outcome)
                .counter()
                .count();
    }
}
