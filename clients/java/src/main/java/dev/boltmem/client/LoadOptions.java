package dev.boltmem.client;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** How {@link Broker#loadModel} is to load. It is immutable: each method returns a copy. */
public final class LoadOptions {
    final @Nullable String name;
    final boolean replace;
    final Progress progress;
    final Consumer<String> notices;

    private LoadOptions(@Nullable String name, boolean replace, Progress progress, Consumer<String> notices) {
        this.name = name;
        this.replace = replace;
        this.progress = progress;
        this.notices = notices;
    }

    public static LoadOptions defaults() {
        return new LoadOptions(
                null,
                false,
                (bytesDone, bytes) -> {},
                notice -> System.getLogger("boltmem").log(System.Logger.Level.WARNING, notice));
    }

    /** The default is that of the folder, the file or the repository. */
    public LoadOptions name(String name) {
        return new LoadOptions(name, replace, progress, notices);
    }

    /** Unloads another model of that name first. */
    public LoadOptions replace(boolean replace) {
        return new LoadOptions(name, replace, progress, notices);
    }

    public LoadOptions progress(Progress progress) {
        return new LoadOptions(name, replace, progress, notices);
    }

    /** Hears of files that are left out or ignored. By default those go to the system's logger. */
    public LoadOptions notices(Consumer<String> notices) {
        return new LoadOptions(name, replace, progress, notices);
    }
}
