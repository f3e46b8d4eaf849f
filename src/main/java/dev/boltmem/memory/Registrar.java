package dev.boltmem.memory;

import org.jspecify.annotations.Nullable;

/** Makes slabs usable by one kind of device. No method throws: what fails shows in {@link #describe}. */
public interface Registrar {
    /** {@code verbs}, {@code metal} or {@code iosurface}. */
    String kind();

    /** Must return in time, and leave a new slab all zeros. It must not write to an adopted one at all. */
    void register(Slab slab);

    /** Called before the slab is unmapped. */
    void unregister(Slab slab);

    /** How the first {@code size} bytes of a range are registered now, or why they are not. Never blocks. */
    Registration describe(Range range, long size);

    /** Why no slab can be registered at present, with the remedy; null if one can. Never blocks. */
    @Nullable
    String unavailable();

    /** What {@code GET /devices} shows under this kind. Never opens a device. */
    @Nullable
    Object devices();
}
