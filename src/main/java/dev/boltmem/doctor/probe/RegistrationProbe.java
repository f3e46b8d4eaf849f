package dev.boltmem.doctor.probe;

import static dev.boltmem.doctor.probe.Steps.step;

import dev.boltmem.common.Sizes;
import dev.boltmem.gpu.AppleFrameworks;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.IoSurfaces;
import dev.boltmem.platform.MetalDevice;
import dev.boltmem.platform.ProbeDomain;
import dev.boltmem.platform.ProbeMemory;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.platform.VerbsDevice;
import java.io.IOException;
import java.util.List;

/** A child process that makes every registration, all in one protection domain. */
public final class RegistrationProbe {
    public static final String DOMAIN = "domain";
    public static final String METAL = "metal";
    public static final String SURFACES = "iosurface";
    public static final String DMABUF = "dmabuf.call";
    public static final String RELEASE = "release";

    private static final long SAMPLE_BYTES = Sizes.MIB;

    /** If {@code device} is empty, {@code whyNoDevice} is the reason for skipping whatever needs one. */
    public record Target(
            String library,
            String device,
            boolean thunderbolt,
            String whyNoDevice,
            String frameworkRoot,
            int timeoutMs) {

        public List<String> arguments() {
            return List.of(library, device, "" + thunderbolt, whyNoDevice, frameworkRoot, "" + timeoutMs);
        }

        static Target parse(String[] words) {
            return new Target(
                    words[0], words[1], Boolean.parseBoolean(words[2]), words[3], words[4], Integer.parseInt(words[5]));
        }

        /** The flags that the broker uses on such a device. */
        int access() {
            return VerbsDevice.ACCESS_LOCAL_WRITE
                    | (thunderbolt ? VerbsDevice.ACCESS_REMOTE_WRITE | VerbsDevice.ACCESS_REMOTE_READ : 0);
        }
    }

    private final Target target;
    private final Resource<ProbeDomain> domain = new Resource<>("protection domain");
    private final Resource<MetalDevice> metal = new Resource<>("Metal device");
    private final Resource<IoSurfaces> surfaces = new Resource<>("IOSurface framework");

    private RegistrationProbe(Target target) {
        this.target = target;
    }

    public static void main(String[] arguments) {
        Steps.probe(new RegistrationProbe(Target.parse(arguments))::run);
    }

    /** What the broker depends on comes first, and what is likeliest to crash the library comes last. */
    private void run() {
        step(DOMAIN, () -> {
            domain.make(this::openDomain);
            return target.device();
        });
        offer(MemoryKind.SHARED);
        offer(MemoryKind.ANONYMOUS);
        step(
                METAL,
                () -> metal.make(() -> onMac(() -> AppleFrameworks.openMetal(target.frameworkRoot())))
                        .name());
        step(SURFACES, () -> {
            surfaces.make(() -> onMac(() -> AppleFrameworks.openIoSurfaces(target.frameworkRoot())));
            return "loaded";
        });
        new TripleRegistration(target, domain, metal, surfaces).run();
        offer(MemoryKind.SURFACE);
        offer(MemoryKind.METAL);
        offer(MemoryKind.ALIGNED_16K);
        step(DMABUF, this::offerAsDmabuf);
        offer(MemoryKind.ALIGNED_4K);
        offer(MemoryKind.MALLOC);
        step(RELEASE, () -> {
            domain.get().release();
            return "freed";
        });
    }

    private ProbeDomain openDomain() throws IOException {
        if (target.device().isEmpty()) {
            throw new Steps.Skip(target.whyNoDevice());
        }
        VerbsDevice.loadLibrary(target.library());
        return new ProbeDomain(target.device());
    }

    private <T> T onMac(Resource.Maker<T> framework) throws IOException {
        if (!AppleFrameworks.expected(target.frameworkRoot())) {
            throw new Steps.Skip("Metal and IOSurface are part of macOS");
        }
        return framework.make();
    }

    private void offer(MemoryKind kind) {
        step(kind.id(), () -> {
            ProbeDomain open = domain.get();
            long address = allocateOrSkip(kind);
            // Touched first, so that a refusal is of the kind of memory and not of pages that do not exist yet.
            RawMemory.zero(address, SAMPLE_BYTES);
            // An allocator may align better than it was asked to, which would explain a surprise.
            String sample = Sizes.format(SAMPLE_BYTES) + " aligned to "
                    + Sizes.format(Long.lowestOneBit(address | Slab.PAGE_BYTES));
            try {
                open.deregister(open.register(address, SAMPLE_BYTES, target.access()));
            } catch (IOException refused) {
                throw new IOException(target.device() + " refused " + sample + ": " + refused.getMessage(), refused);
            }
            return target.device() + " accepted " + sample;
        });
    }

    private long allocateOrSkip(MemoryKind kind) throws IOException {
        try {
            return switch (kind) {
                case MALLOC -> ProbeMemory.malloc(SAMPLE_BYTES);
                case ALIGNED_4K -> ProbeMemory.aligned(SAMPLE_BYTES, 4 * Sizes.KIB);
                case ALIGNED_16K -> ProbeMemory.aligned(SAMPLE_BYTES, Slab.PAGE_BYTES);
                // Linux's pages are smaller than a Mac's.
                case ANONYMOUS -> Sizes.roundUp(ProbeMemory.anonymous(SAMPLE_BYTES + Slab.PAGE_BYTES), Slab.PAGE_BYTES);
                case SHARED -> SharedMemory.create(SAMPLE_BYTES).address();
                case SURFACE -> surfaces.get().allocate(SAMPLE_BYTES).lock();
                case METAL -> metal.get().allocate(SAMPLE_BYTES).contents();
            };
        } catch (Steps.Skip missing) {
            throw missing;
        } catch (IOException failure) {
            throw new Steps.Skip("no such memory could be had: " + failure.getMessage());
        }
    }

    private String offerAsDmabuf() throws IOException {
        ProbeDomain open = domain.get();
        if (!ProbeDomain.libraryExports("ibv_reg_dmabuf_mr")) {
            throw new Steps.Skip("the library does not export it");
        }
        try (SharedMemory memory = SharedMemory.create(SAMPLE_BYTES)) {
            open.tryAsDmabuf(memory, target.access());
        }
        return "it gave an MR";
    }
}
