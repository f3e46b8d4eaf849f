package dev.boltmem.cli.setup;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Version;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.common.Folders;
import dev.boltmem.common.Sizes;
import dev.boltmem.config.UserConfig;
import dev.boltmem.platform.MemoryPressure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What {@code init} and {@code join} share: the configuration's file. */
@Command(mixinStandardHelpOptions = true, versionProvider = Version.class)
abstract class SetupCommand implements Callable<Integer> {
    private static final Pattern SECRET = Pattern.compile("(?m)^( +)cluster-secret: *\"?([!#-~]+)\"?(?=\\h*$|\\h+#)");
    private static final Pattern PREVIOUS = Pattern.compile("(?m)^ +previous-cluster-secret:.*\\R?");

    final Streams streams;
    final Path file = UserConfig.path();

    @Option(names = "--replace", description = "Overwrite this machine's configuration.")
    boolean replace;

    @Option(names = "--new-secret", description = "Change only the secret, and go on accepting the old one.")
    boolean newSecret;

    SetupCommand(Streams streams) {
        this.streams = streams;
    }

    abstract void run() throws IOException;

    @Override
    public Integer call() {
        try {
            if (replace && newSecret) {
                throw CommandFailure.usage("Give --replace or --new-secret, not both.");
            }
            run();
            return ExitCode.SUCCESS.number;
        } catch (IOException failure) {
            return report(CommandFailure.cannot("set up " + file, failure));
        } catch (CommandFailure failure) {
            return report(failure);
        }
    }

    private int report(CommandFailure failure) {
        streams.complain(String.valueOf(failure.getMessage()));
        return failure.exitCode.number;
    }

    void checkMayWrite() {
        if (Files.exists(file) && !replace && !newSecret) {
            throw CommandFailure.of(
                    ExitCode.CONFLICT,
                    "This machine has a configuration, " + file
                            + ". `boltmem init --show` prints its join code, and --replace overwrites it.");
        }
    }

    String currentSecret() throws IOException {
        return secretLine(Files.readString(file)).group(2);
    }

    private Matcher secretLine(String text) {
        Matcher line = SECRET.matcher(text);
        if (!line.find()) {
            throw CommandFailure.usage(file + " has no line with cluster-secret, as `boltmem init` writes it.");
        }
        return line;
    }

    /** Writes the file, and says what is in it and what to do next. */
    void configure(String secret, List<String> addresses) throws IOException {
        if (newSecret) {
            changeSecret(secret);
            return;
        }
        long capacity = capacityFor(MemoryPressure.totalBytes());
        write("""
                # The secret lets a machine read and write all of the cluster's memory. Keep this file private.
                boltmem:
                  cluster-secret: "%s"
                  capacity: %dMiB
                  models-dir: ~/boltmem-models
                  peer-encryption: required
                  discovery:
                    enabled: true
                    addresses: [%s]
                  restart:
                    keep-regions: true
                """.formatted(
                        secret,
                        capacity / Sizes.MIB,
                        addresses.stream().map(address -> '"' + address + '"').collect(Collectors.joining(", "))));
        streams.say(
                "Wrote %s. The broker may take %s of this machine's %s, and synced folders land in ~/boltmem-models."
                        .formatted(file, Sizes.format(capacity), Sizes.format(MemoryPressure.totalBytes())));
        streams.say(
                "Start it with `boltmem serve`, or at every boot with `sudo boltmem service install`. `boltmem peers` then shows the others.");
    }

    /** Three quarters, but 8 GiB stay for the system and the engine, unless that would leave less than a quarter. */
    static long capacityFor(long totalBytes) {
        long bytes = Math.max(totalBytes / 4, Math.min(totalBytes / 4 * 3, totalBytes - 8 * Sizes.GIB));
        return bytes & -(bytes >= 4 * Sizes.GIB ? Sizes.GIB : Sizes.MIB);
    }

    /** By lines, so that the user's own settings and comments stay. */
    private void changeSecret(String secret) throws IOException {
        if (!currentSecret().equals(secret)) {
            String text = PREVIOUS.matcher(Files.readString(file)).replaceAll("");
            Matcher line = secretLine(text);
            String both = "%1$scluster-secret: \"%2$s\"\n%1$sprevious-cluster-secret: \"%3$s\""
                    .formatted(line.group(1), secret, line.group(2));
            write(text.substring(0, line.start()) + both + text.substring(line.end()));
        }
        streams.say(
                "Changed the secret in " + file
                        + ". Restart this broker. Once every node has the new secret, delete the line with previous-cluster-secret on each, and restart it again.");
    }

    private void write(String text) throws IOException {
        Path target = Files.exists(file) ? file.toRealPath() : file;
        Path folder = Folders.create(Objects.requireNonNull(target.getParent()));
        Path partial = Files.createTempFile(
                folder,
                ".config",
                ".partial",
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            Files.move(Files.writeString(partial, text), target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
    }
}
