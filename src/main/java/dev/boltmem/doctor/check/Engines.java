package dev.boltmem.doctor.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Status;
import dev.boltmem.doctor.report.Finding.Topic;
import dev.boltmem.process.Tools;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The inference engines of one Python: their versions, whether boltmem can drive them, and whether MLX shares. */
public final class Engines {
    public static final String DEFAULT_PYTHON = "python3";

    /** Python would import from the current folder, whose files may be anyone's. */
    private static final String NO_CURRENT_FOLDER = "import sys; sys.path[:] = filter(None, sys.path)\n";

    private static final String RUN_CHECK =
            "import runpy; runpy.run_module('boltmem.engines._doctor', run_name='__main__')";
    private static final String OTHER_PYTHON = "name your engine's Python with --python";
    private static final Topic PYTHON = new Topic("engines.python", "Python");

    /** {@code problem} says why its boltmem package cannot check the engines. */
    record Installed(
            String executable,
            String version,
            Map<String, String> packages,
            @Nullable String problem) {}

    record Answer(Status status, String detail, @Nullable String fix) {}

    private final Tools tools;
    private final String python;
    private final Map<String, String> clientEnvironment;

    public Engines(Tools tools, String python, Map<String, String> clientEnvironment) {
        this.tools = tools;
        this.python = python;
        this.clientEnvironment = clientEnvironment;
    }

    public List<Finding> check() {
        Installed installed;
        try (InputStream script = requireNonNull(Engines.class.getResourceAsStream("/doctor/installed.py"))) {
            installed = ask(Installed.class, new String(script.readAllBytes(), UTF_8), "installed");
        } catch (IOException unusable) {
            // A machine that only moves regions needs no Python.
            return List.of(
                    python.equals(DEFAULT_PYTHON)
                            ? PYTHON.notMeasured(Text.causeOf(unusable) + "; " + OTHER_PYTHON)
                            : PYTHON.warning(Text.causeOf(unusable), OTHER_PYTHON));
        }
        return List.of(
                python(installed),
                engine(new Topic("engines.mlxLm", "mlx-lm"), installed, "mlx-lm", "mlx"),
                engine(new Topic("engines.transformers", "Transformers"), installed, "transformers", "torch"),
                engine(new Topic("engines.mlxSharing", "MLX and shared memory"), installed, "mlx"));
    }

    private Finding python(Installed installed) {
        String which = installed.version() + " at " + installed.executable();
        if (installed.problem() == null) {
            return PYTHON.ok(which + ", with " + versions(installed, "boltmem"));
        }
        String detail = which + "; " + installed.problem();
        String fix = "install this release's wheel in it, or " + OTHER_PYTHON;
        boolean meantForEngines =
                !python.equals(DEFAULT_PYTHON) || installed.packages().containsKey("boltmem");
        return meantForEngines ? PYTHON.warning(detail, fix) : PYTHON.as(Status.INFO, detail, fix);
    }

    /** The first of the packages is the engine, and the others are what it computes with. */
    private Finding engine(Topic topic, Installed installed, String... packages) {
        if (!installed.packages().containsKey(packages[0])) {
            return topic.info(packages[0] + " is not installed in this Python");
        }
        String versions = versions(installed, packages) + "; ";
        if (installed.problem() != null) {
            return topic.notMeasured(versions + "the check needs this release's boltmem package");
        }
        try {
            Answer answer = ask(Answer.class, RUN_CHECK, packages[0]);
            return topic.as(answer.status(), versions + answer.detail(), answer.fix());
        } catch (IOException crashed) {
            return topic.warning(
                    versions + Text.causeOf(crashed),
                    "install " + packages[0] + " again, or raise --timeout if it is only slow to import");
        }
    }

    private static String versions(Installed installed, String... packages) {
        return Stream.of(packages)
                .map(name -> name + " " + installed.packages().getOrDefault(name, "not installed"))
                .collect(joining(", "));
    }

    /** The answer is the last line, since a package may print as it is imported. */
    private <T> T ask(Class<T> type, String code, String argument) throws IOException {
        String printed = tools.run(clientEnvironment, python, "-c", NO_CURRENT_FOLDER + code, argument)
                .strip();
        try {
            return Message.parse(
                    printed.substring(printed.lastIndexOf('\n') + 1).getBytes(UTF_8), 0, type);
        } catch (Problem garbled) {
            throw new IOException(python + " gave an answer that cannot be read: " + Text.quote(printed), garbled);
        }
    }
}
