package dev.boltmem.doctor;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.ConnectOptions;
import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.check.Engines;
import dev.boltmem.doctor.check.Settings;
import dev.boltmem.doctor.report.Report;
import dev.boltmem.doctor.report.ReportFile;
import dev.boltmem.doctor.report.TextReport;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import tools.jackson.core.json.JsonWriteFeature;

/** The command line of {@code boltmem doctor}. */
@Command(
        name = "doctor",
        description =
                "Measure what this machine's RDMA, GPU, set-up and engines can do, and say how to fix what is wrong.",
        sortOptions = false,
        exitCodeListHeading = "%nExit status:%n",
        exitCodeList = {"0:No blocking problem", "1:A blocking problem", "2:A mistake on the command line"})
public final class DoctorCommand implements Callable<Integer> {
    private static final int MAX_TIMEOUT_SECONDS = 3600;

    @Option(names = "--json", description = "Print JSON instead of text.")
    private boolean json;

    @Option(
            names = "--peer",
            paramLabel = "NODE",
            description = "Send a region to this peer and back, and check it. For speeds, see `boltmem bench`.")
    private @Nullable String peer;

    @Option(
            names = "--report",
            paramLabel = "FILE",
            description = "Also ask what only a Mac can answer, and write it all to a file that has no secret in it.")
    private @Nullable Path reportFile;

    @Option(
            names = "--python",
            paramLabel = "PATH",
            description = "The Python that your engines run in. Default: python3.")
    private String python = Engines.DEFAULT_PYTHON;

    @Option(names = "--size", paramLabel = "SIZE", description = "That region's size. Default: 256MiB.")
    private String size = "256MiB";

    @Option(names = "--url", paramLabel = "URL", description = "The broker. Default: BOLTMEM_URL, or port 7470 here.")
    private @Nullable String url;

    @Option(names = "--token", paramLabel = "TOKEN", description = "The broker's token. Default: BOLTMEM_TOKEN.")
    private @Nullable String token;

    @Option(
            names = "--ca-file",
            paramLabel = "FILE",
            description = "Authorities to trust for https. Default: BOLTMEM_CA_FILE.")
    private @Nullable Path caFile;

    @Option(
            names = "--library",
            paramLabel = "NAME",
            description = "The verbs library. Default: BOLTMEM_RDMA_LIBRARY, or the platform's.")
    private @Nullable String library;

    @Option(
            names = "--devices",
            paramLabel = "A,B",
            description = "The RDMA devices to look at. Default: BOLTMEM_RDMA_DEVICES, or all.")
    private @Nullable String devices;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "How long one step may take before it counts as hung. Default: 20.")
    private int timeoutSeconds = 20;

    @Option(names = "--framework-root", paramLabel = "DIR", description = "Load Apple's frameworks from under here.")
    private String frameworkRoot = "";

    @Option(names = "--system-root", paramLabel = "DIR", description = "Read /sys, /usr/share and /Library under here.")
    private Path systemRoot = Path.of("/");

    @SuppressWarnings("UnusedVariable") // picocli reads it
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    private boolean help;

    @SuppressWarnings("NullAway.Init")
    @Spec
    private CommandSpec spec;

    private final Map<String, String> environment;

    public DoctorCommand() {
        this(System.getenv());
    }

    DoctorCommand(Map<String, String> environment) {
        this.environment = environment;
    }

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new DoctorCommand()).execute(arguments));
    }

    @Override
    public Integer call() {
        if (reportFile != null) {
            checkWritable(reportFile.toAbsolutePath());
        }
        Report report = examine();
        PrintWriter out = spec.commandLine().getOut();
        if (json) {
            out.println(Json.MAPPER
                    .writerWithDefaultPrettyPrinter()
                    .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                    .writeValueAsString(report));
        } else {
            TextReport.print(report, out);
        }
        out.flush();
        if (reportFile != null) {
            write(report, reportFile);
        }
        return report.ok() ? 0 : 1;
    }

    /** Before the measuring, which takes a while. */
    private void checkWritable(Path file) {
        Path folder = file.resolveSibling(".");
        if (Files.isDirectory(file) || !Files.isWritable(Files.exists(file) ? file : folder)) {
            throw mistake("--report needs a file that can be written, in a folder that exists, and not " + file + ".");
        }
    }

    private void write(Report report, Path file) {
        Map<String, String> hidden = new LinkedHashMap<>();
        hidden.put(tokenOrEmpty(), "[hidden]");
        hidden.put(home() + "/", "~/");
        hidden.keySet().removeAll(List.of("", "//"));
        try {
            ReportFile.write(file, report, hidden);
        } catch (IOException failure) {
            throw mistake("Cannot write " + file + ": " + Text.causeOf(failure) + ".");
        }
        spec.commandLine().getErr().println("Wrote " + file + ".");
    }

    private String tokenOrEmpty() {
        return Objects.requireNonNullElse(givenOr(token, "BOLTMEM_TOKEN"), "");
    }

    private Path home() {
        return Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")));
    }

    private Map<String, String> clientEnvironment() {
        Map<String, String> variables =
                new HashMap<>(Map.of("BOLTMEM_URL", brokerUrl(), "BOLTMEM_TOKEN", tokenOrEmpty()));
        if (caFile != null) {
            variables.put("BOLTMEM_CA_FILE", caFile.toString());
        }
        return variables;
    }

    private Report examine() {
        try {
            return Doctor.examine(settings());
        } catch (ApiException.InvalidRequest badUrlTokenOrCaFile) {
            throw mistake(badUrlTokenOrCaFile.detail());
        }
    }

    private Settings settings() {
        if (timeoutSeconds < 1 || timeoutSeconds > MAX_TIMEOUT_SECONDS) {
            throw mistake("--timeout must be from 1 to " + MAX_TIMEOUT_SECONDS + " seconds.");
        }
        return new Settings(
                givenOr(library, "BOLTMEM_RDMA_LIBRARY"),
                deviceNames(),
                frameworkRoot,
                systemRoot,
                home(),
                environment.getOrDefault("PATH", ""),
                brokerUrl(),
                connection(),
                peer,
                peerBytes(),
                Duration.ofSeconds(timeoutSeconds),
                reportFile != null,
                python,
                clientEnvironment());
    }

    private @Nullable String givenOr(@Nullable String given, String variable) {
        String value = given != null ? given : environment.get(variable);
        return value == null || value.isBlank() ? null : value.strip();
    }

    private List<String> deviceNames() {
        String names = Objects.requireNonNullElse(givenOr(devices, "BOLTMEM_RDMA_DEVICES"), "");
        return Arrays.stream(names.split(",", -1))
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .distinct()
                .toList();
    }

    private String brokerUrl() {
        return Objects.requireNonNullElse(givenOr(url, "BOLTMEM_URL"), "http://127.0.0.1:7470")
                .replaceAll("/+$", "");
    }

    private ConnectOptions connection() {
        ConnectOptions options = ConnectOptions.defaults()
                .url(brokerUrl())
                .token(tokenOrEmpty())
                .local(false)
                .timeout(Duration.ofSeconds(timeoutSeconds));
        return caFile == null ? options : options.caFile(caFile);
    }

    private long peerBytes() {
        try {
            return Sizes.parse("--size", size);
        } catch (Problem invalid) {
            throw mistake(invalid.detail());
        }
    }

    private ParameterException mistake(String message) {
        return new ParameterException(spec.commandLine(), message);
    }
}
