package dev.boltmem.app.warmup;

import dev.boltmem.app.Server;
import dev.boltmem.common.Folders;
import dev.boltmem.platform.Os;
import dev.boltmem.process.ChildJvm;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.FileSystemUtils;

/**
 * Unpacks the jar into a folder beside it, with the JVM's archives of the classes that a broker and a command load.
 * They suit one build of one JVM, so they cannot be shipped. bin/boltmem uses them while their stamps match.
 */
public final class ClassArchives {
    private static final long STEP_MINUTES = 10;

    private ClassArchives() {}

    /** The folder, if the launcher found no archives that match, and could write there. */
    static @Nullable Path wanted() {
        String folder = System.getProperty("launcher.classes");
        return folder == null ? null : Path.of(folder);
    }

    /** Returns false if another broker is making them. */
    static boolean make(Path wanted, Path scratch) throws IOException {
        Path parent = Folders.create(wanted).toRealPath();
        Path jar = Path.of(System.getProperty("java.class.path"));
        Path lockFile = parent.resolve("lock");
        try (FileChannel lock = FileChannel.open(lockFile, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            if (lock.tryLock() == null) {
                return false;
            }
            FileTime ofJar = Files.getLastModifiedTime(jar);
            try (Stream<Path> earlier = Files.list(parent)) {
                for (Path folder : earlier.filter(Files::isDirectory).toList()) {
                    // A broker that started with this one may have made them, and a third may be using them by now.
                    if (hasStamps(folder, ofJar)) {
                        return false;
                    }
                    Files.deleteIfExists(folder.resolve("jar.stamp"));
                    FileSystemUtils.deleteRecursively(folder);
                }
            }
            // A name of its own, since the children of a killed broker may still be writing to an earlier one.
            Path folder = parent.resolve(UUID.randomUUID().toString());
            fill(folder, jar, scratch);
            stamp(folder, ofJar);
            return true;
        }
    }

    private static void fill(Path folder, Path jar, Path scratch) throws IOException {
        java("-Djarmode=tools", "-jar", jar, "extract", "--destination", folder);
        Path unpacked = folder.resolve("boltmem.jar");
        try (ScratchFolder sockets = ScratchFolder.create(scratch)) {
            String listing = "-XX:DumpLoadedClassList=" + folder.resolve("serve.list");
            java(listing, "-cp", unpacked, ClassArchives.class.getName(), folder, sockets.path());
        }
        for (String use : List.of("command", "serve")) {
            java(
                    "-Xshare:dump",
                    "-XX:SharedClassListFile=" + folder.resolve(use + ".list"),
                    "-XX:SharedArchiveFile=" + folder.resolve(use + ".jsa"),
                    "-cp",
                    unpacked);
        }
    }

    /** In a child, which lists the classes of a start, and runs a command that lists its own. */
    public static void main(String[] arguments) throws IOException {
        ChildJvm.onParentGone(() -> Os.exitNow(1));
        Path folder = Path.of(arguments[0]);
        String token = UUID.randomUUID().toString();
        Map<String, String> settings = new ScratchFolder(Path.of(arguments[1])).settingsOf("a");
        settings.putAll(Map.of(
                "server.port",
                "0",
                "boltmem.token",
                token,
                "spring.config.location",
                "classpath:/application.properties"));
        String port = Server.serve(settings.entrySet().stream()
                        .map(setting -> "--" + setting.getKey() + "=" + setting.getValue())
                        .toArray(String[]::new))
                .getEnvironment()
                .getRequiredProperty("local.server.port");
        String listing = "-XX:DumpLoadedClassList=" + folder.resolve("command.list");
        java(
                Map.of("BOLTMEM_URL", "http://127.0.0.1:" + port, "BOLTMEM_TOKEN", token),
                listing,
                "-jar",
                folder.resolve("boltmem.jar"),
                "ls");
        System.exit(0);
    }

    private static void java(Object... arguments) throws IOException {
        java(Map.of(), arguments);
    }

    /** At the lowest priority, and with none of the real broker's variables. */
    private static void java(Map<String, String> environment, Object... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of("/usr/bin/nice", "-n", "19", ChildJvm.JAVA.toString()));
        command.addAll(List.of("-XX:+UseG1GC", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
        Stream.of(arguments).map(String::valueOf).forEach(command::add);
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(ProcessBuilder.Redirect.DISCARD);
        builder.environment().keySet().retainAll(List.of("HOME", "LANG", "LC_ALL", "LC_CTYPE", "XDG_CACHE_HOME"));
        builder.environment().putAll(environment);
        Process child = builder.start();
        try {
            if (!child.waitFor(STEP_MINUTES, TimeUnit.MINUTES) || child.exitValue() != 0) {
                throw new IOException("this failed: " + String.join(" ", command));
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            throw new IOException("the broker is stopping", closing);
        } finally {
            child.destroyForcibly();
        }
    }

    /** The stamps have what the archives depend on: their path, and the times of Java and the jar. They come last, so a folder that has them is whole. */
    private static void stamp(Path folder, FileTime ofJar) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path file : all.toList()) {
                try (FileChannel written = FileChannel.open(file)) {
                    written.force(true);
                }
            }
        }
        Files.createSymbolicLink(folder.resolve("path.stamp"), folder);
        Files.setLastModifiedTime(
                Files.createFile(folder.resolve("java.stamp")), Files.getLastModifiedTime(ChildJvm.JAVA));
        Files.setLastModifiedTime(Files.createFile(folder.resolve("jar.stamp")), ofJar);
    }

    private static boolean hasStamps(Path folder, FileTime ofJar) throws IOException {
        return Files.exists(folder.resolve("jar.stamp"))
                && Files.readSymbolicLink(folder.resolve("path.stamp")).equals(folder)
                && Files.getLastModifiedTime(folder.resolve("jar.stamp")).equals(ofJar)
                && Files.getLastModifiedTime(folder.resolve("java.stamp"))
                        .equals(Files.getLastModifiedTime(ChildJvm.JAVA));
    }
}
