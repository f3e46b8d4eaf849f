package dev.boltmem.process;

import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Builds the command that runs one of this jar's classes in a small JVM of its own, without Spring. */
public final class ChildJvm {
    public static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

    private static final String JAR_LAUNCHER = "org.springframework.boot.loader.launch.PropertiesLauncher";

    private ChildJvm() {}

    /** For the child. Its standard input closes when the parent goes, even by SIGKILL, and even if the child is stuck. */
    public static void onParentGone(Runnable exit) {
        Threads.start("parent-watch", () -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException gone) {
                // The same as its end.
            }
            exit.run();
        });
    }

    public static List<String> command(Class<?> mainClass, List<String> jvmOptions, List<String> arguments) {
        List<String> command = new ArrayList<>(List.of(
                JAVA.toString(),
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-Xms16m",
                "-Xmx128m",
                // A crash ends the process at once, with status 134 and no core or report file.
                "-XX:-CreateCoredumpOnCrash",
                "-XX:+SuppressFatalErrorMessage",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path")));
        String unpackFolder = System.getProperty("jna.tmpdir");
        if (unpackFolder != null) {
            command.add("-Djna.tmpdir=" + unpackFolder);
        }
        command.addAll(jvmOptions);
        boolean nestedInJar = !Objects.equals(mainClass.getClassLoader(), ClassLoader.getSystemClassLoader());
        command.addAll(
                nestedInJar
                        ? List.of("-Dloader.main=" + mainClass.getName(), JAR_LAUNCHER)
                        : List.of(mainClass.getName()));
        command.addAll(arguments);
        return command;
    }
}
