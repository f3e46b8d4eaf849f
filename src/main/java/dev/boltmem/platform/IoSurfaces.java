package dev.boltmem.platform;

import java.io.IOException;

/** The IOSurface framework. Not thread-safe. Close its surfaces first. */
public final class IoSurfaces implements AutoCloseable {
    static {
        Shim.bind(IoSurfaces.class);
    }

    private long handle;

    private IoSurfaces(long handle) {
        this.handle = handle;
    }

    /** {@code frameworkRoot} goes before the path of each system library, and is empty in production. */
    public static IoSurfaces open(String frameworkRoot) throws IOException {
        return new IoSurfaces(Refusal.check(why -> bm_surfaces_open(frameworkRoot, why)));
    }

    /** Makes a surface of whole pages without copying them. Close it before they are unmapped. */
    public Surface wrap(long address, long size) throws IOException {
        long[] id = new long[1];
        long surface = Refusal.check(why -> bm_surface_create(handle(), address, size, id, why));
        return new Surface(surface, id[0]);
    }

    /** Makes a surface of the framework's own memory. */
    public Surface allocate(long size) throws IOException {
        return wrap(0, size);
    }

    @Override
    public void close() {
        bm_surfaces_close(handle);
        handle = 0;
    }

    private long handle() {
        if (handle == 0) {
            throw new IllegalStateException("the IOSurface framework is closed");
        }
        return handle;
    }

    /** A surface that is private to this process. */
    public final class Surface implements AutoCloseable {
        private final long id;
        private long surface;

        private Surface(long surface, long id) {
            this.surface = surface;
            this.id = id;
        }

        public long id() {
            return id;
        }

        /** Returns the base address, which the CPU may use until {@link #unlock}. */
        public long lock() throws IOException {
            return Refusal.check(why -> bm_surface_lock(handle(), surface, why));
        }

        public void unlock() {
            bm_surface_unlock(handle(), surface);
        }

        @Override
        public void close() {
            if (surface != 0) {
                bm_surface_release(handle(), surface);
                surface = 0;
            }
        }
    }

    private static native long bm_surfaces_open(String root, byte[] why);

    private static native void bm_surfaces_close(long api);

    private static native long bm_surface_create(long api, long address, long size, long[] id, byte[] why);

    private static native long bm_surface_lock(long api, long surface, byte[] why);

    private static native void bm_surface_unlock(long api, long surface);

    private static native void bm_surface_release(long api, long surface);
}
