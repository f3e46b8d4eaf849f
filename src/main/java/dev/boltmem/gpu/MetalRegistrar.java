package dev.boltmem.gpu;

import dev.boltmem.common.Sizes;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.MetalDevice;
import io.micrometer.core.instrument.MeterRegistry;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;

/** Wraps each slab in a Metal buffer. */
public final class MetalRegistrar extends FrameworkRegistrar {
    @Schema(name = "MetalRegistration")
    public record Details(String device, long offset) {}

    @Schema(name = "MetalDevice")
    public record Report(String device, long maxBufferBytes, int slabs) {}

    public MetalRegistrar(String frameworkRoot, MeterRegistry meters) {
        super("metal", meters, () -> new Metal(AppleFrameworks.openMetal(frameworkRoot)));
    }

    private record Metal(MetalDevice device, String name, long maxBufferBytes) implements Framework {
        Metal(MetalDevice device) {
            this(device, device.name(), device.maxBufferLength());
        }

        @Override
        public View wrap(Slab slab) throws IOException {
            if (slab.size() > maxBufferBytes) {
                throw new IOException("the maxBufferLength of " + name + " is " + Sizes.format(maxBufferBytes)
                        + ". Keep regions and boltmem.slab-size within that.");
            }
            try {
                MetalDevice.Buffer buffer = provedBuffer(slab);
                return new View(offset -> new Details(name, offset), buffer::close);
            } catch (IOException refused) {
                throw new IOException(
                        refused.getMessage() + ". Free some memory or lower boltmem.slab-size; `boltmem doctor` tests"
                                + " Metal on its own.",
                        refused);
            }
        }

        private MetalDevice.Buffer provedBuffer(Slab slab) throws IOException {
            MetalDevice.Buffer buffer = device.wrap(slab.address(), slab.size());
            try {
                Aliasing.prove(slab, buffer.contents());
                return buffer;
            } catch (IOException copied) {
                buffer.close();
                throw copied;
            }
        }

        @Override
        public Object report(int wrappedSlabs) {
            return new Report(name, maxBufferBytes, wrappedSlabs);
        }

        @Override
        public void close() {
            device.close();
        }
    }
}
