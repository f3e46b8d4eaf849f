package dev.boltmem.gpu;

import dev.boltmem.memory.Slab;
import dev.boltmem.platform.IoSurfaces;
import io.micrometer.core.instrument.MeterRegistry;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;

/** Wraps each slab in an IOSurface. That takes a private key, which any release of macOS may change. */
public final class IoSurfaceRegistrar extends FrameworkRegistrar {
    @Schema(name = "IoSurfaceRegistration")
    public record Details(long id, long offset) {}

    @Schema(name = "IoSurfaceDevice")
    public record Report(int slabs) {}

    public IoSurfaceRegistrar(boolean enabled, String frameworkRoot, MeterRegistry meters) {
        super("iosurface", meters, () -> {
            if (!enabled) {
                throw new IOException("IOSurface is switched off by boltmem.gpu.iosurface.");
            }
            return new Surfaces(AppleFrameworks.openIoSurfaces(frameworkRoot));
        });
    }

    private record Surfaces(IoSurfaces api) implements Framework {
        @Override
        public View wrap(Slab slab) throws IOException {
            try {
                IoSurfaces.Surface surface = provedSurface(slab);
                return new View(offset -> new Details(surface.id(), offset), surface::close);
            } catch (IOException refused) {
                throw new IOException(
                        refused.getMessage() + ". Try smaller regions and a lower boltmem.slab-size; `boltmem doctor`"
                                + " tests IOSurface on its own.",
                        refused);
            }
        }

        private IoSurfaces.Surface provedSurface(Slab slab) throws IOException {
            IoSurfaces.Surface surface = api.wrap(slab.address(), slab.size());
            try {
                long base = surface.lock();
                try {
                    Aliasing.prove(slab, base);
                } finally {
                    surface.unlock();
                }
                return surface;
            } catch (IOException unproved) {
                surface.close();
                throw unproved;
            }
        }

        @Override
        public Object report(int wrappedSlabs) {
            return new Report(wrappedSlabs);
        }

        @Override
        public void close() {
            api.close();
        }
    }
}
