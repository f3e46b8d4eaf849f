package dev.boltmem.doctor.probe;

import static dev.boltmem.doctor.probe.Steps.step;

import dev.boltmem.common.Sizes;
import dev.boltmem.gpu.Aliasing;
import dev.boltmem.platform.IoSurfaces;
import dev.boltmem.platform.MetalDevice;
import dev.boltmem.platform.ProbeDomain;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.platform.VerbsDevice.MemoryRegion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The steps that hold one mapping as an MR, a Metal buffer and an IOSurface at once, and prove that all are one. */
public final class TripleRegistration {
    public static final String MAPPING = "triple.mapping";
    public static final String MR = "triple.mr";
    public static final String BUFFER = "triple.metal";
    public static final String SURFACE = "triple.iosurface";
    public static final String CPU = "triple.cpu";
    public static final String BLIT = "triple.blit";
    public static final String DEVICE = "triple.device";

    private static final long BYTES = 64 * Sizes.MIB;
    private static final long[] SPOTS = {0, BYTES / 2, BYTES - Sample.BYTES};

    private interface ViewCheck {
        String run(Map<String, Long> addressByView) throws IOException;
    }

    private final RegistrationProbe.Target target;
    private final Resource<ProbeDomain> domain;
    private final Resource<MetalDevice> metal;
    private final Resource<IoSurfaces> surfaces;
    private final Resource<SharedMemory> mapping = new Resource<>("mapping");
    private final Resource<MemoryRegion> region = new Resource<>("MR");
    private final Resource<MetalDevice.Buffer> buffer = new Resource<>("Metal buffer");
    private final Resource<IoSurfaces.Surface> surface = new Resource<>("IOSurface");

    TripleRegistration(
            RegistrationProbe.Target target,
            Resource<ProbeDomain> domain,
            Resource<MetalDevice> metal,
            Resource<IoSurfaces> surfaces) {
        this.target = target;
        this.domain = domain;
        this.metal = metal;
        this.surfaces = surfaces;
    }

    void run() {
        step(
                MAPPING,
                () -> "at 0x"
                        + Long.toHexString(
                                mapping.make(() -> SharedMemory.create(BYTES)).address()));
        step(MR, () -> {
            MemoryRegion made = region.make(() -> domain.get().register(address(), BYTES, target.access()));
            return "lkey " + made.lkey() + ", rkey " + made.rkey() + " on " + target.device();
        });
        step(BUFFER, () -> {
            buffer.make(() -> metal.get().wrap(address(), BYTES));
            return "on " + metal.get().name();
        });
        step(
                SURFACE,
                () -> "id "
                        + surface.make(() -> surfaces.get().wrap(address(), BYTES))
                                .id());
        step(CPU, () -> withViews(TripleRegistration::crossCheck));
        step(BLIT, this::blitBothWays);
        step(DEVICE, this::sendThroughDevice);
        // The domain cannot be freed while it has an MR.
        step("triple.deregister", () -> {
            domain.get().deregister(region.get());
            return "";
        });
    }

    private long address() throws IOException {
        return mapping.get().address();
    }

    /** A surface is locked only for this long, so that the GPU is free to use the pages in between. */
    private String withViews(ViewCheck check) throws IOException {
        Map<String, Long> views = new LinkedHashMap<>(Map.of("the mapping", address()));
        if (buffer.exists()) {
            views.put("the Metal buffer", buffer.get().contents());
        }
        if (!surface.exists()) {
            return check.run(views);
        }
        views.put("the IOSurface", surface.get().lock());
        try {
            return check.run(views);
        } finally {
            surface.get().unlock();
        }
    }

    private static String crossCheck(Map<String, Long> views) throws IOException {
        if (views.size() == 1) {
            throw new Steps.Skip("the mapping is the only view that the CPU has");
        }
        List<Map.Entry<String, Long>> earlier = new ArrayList<>();
        for (Map.Entry<String, Long> view : views.entrySet()) {
            for (Map.Entry<String, Long> other : earlier) {
                try {
                    Aliasing.prove(other.getValue(), view.getValue(), BYTES);
                } catch (IOException copied) {
                    throw new IOException(
                            view.getKey() + " differs from " + other.getKey() + ": " + copied.getMessage());
                }
            }
            earlier.add(view);
        }
        return "writes show through, each way, between " + String.join(", ", views.keySet());
    }

    /** Only views that share the mapping's pages are compared: one that does not has been reported already. */
    private String readBack(Sample sample, long offset, String writer) throws IOException {
        if (!sample.isAt(address() + offset)) {
            throw new IOException("what " + writer + " wrote at byte " + offset + " is not in the mapping");
        }
        return withViews(views -> {
            views.values().removeIf(view -> !sample.isAt(view + offset));
            return String.join(", ", views.keySet());
        });
    }

    private String blitBothWays() throws IOException {
        MetalDevice.Buffer wrapped = buffer.get();
        String readers = "";
        try (MetalDevice.Buffer own = metal.get().allocate(Sample.BYTES)) {
            for (long offset : SPOTS) {
                Sample outward = Sample.writeAt(address() + offset);
                wrapped.blit(offset, own, 0, Sample.BYTES, target.timeoutMs());
                if (!outward.isAt(own.contents())) {
                    throw new IOException("the GPU did not read what the CPU wrote at byte " + offset);
                }
                Sample inward = Sample.writeAt(own.contents());
                own.blit(0, wrapped, offset, Sample.BYTES, target.timeoutMs());
                readers = readBack(inward, offset, "the GPU");
            }
        }
        return "the GPU read the CPU's bytes, and its own showed in " + readers;
    }

    private String sendThroughDevice() throws IOException {
        MemoryRegion registered = region.get();
        if (target.thunderbolt()) {
            throw new Steps.Skip("Thunderbolt has no loopback; --peer moves bytes through a slab's MR");
        }
        Sample sample = Sample.writeAt(address());
        long last = BYTES - Sample.BYTES;
        Loopback.copy(domain.get(), target.device(), registered, 0, last, Sample.BYTES, target.timeoutMs());
        return target.device() + " read the CPU's bytes, and its own showed in "
                + readBack(sample, last, target.device());
    }
}
