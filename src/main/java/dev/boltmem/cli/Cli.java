package dev.boltmem.cli;

import dev.boltmem.cli.bench.BenchCommand;
import dev.boltmem.cli.cache.CacheCommand;
import dev.boltmem.cli.cluster.PeersCommand;
import dev.boltmem.cli.cluster.PullCommand;
import dev.boltmem.cli.cluster.PushCommand;
import dev.boltmem.cli.cluster.StatusCommand;
import dev.boltmem.cli.cluster.StopCommand;
import dev.boltmem.cli.cluster.TopologyCommand;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Version;
import dev.boltmem.cli.model.LoadCommand;
import dev.boltmem.cli.model.ModelsCommand;
import dev.boltmem.cli.model.SyncCommand;
import dev.boltmem.cli.model.UnloadCommand;
import dev.boltmem.cli.region.CreateCommand;
import dev.boltmem.cli.region.GetCommand;
import dev.boltmem.cli.region.HoldsCommand;
import dev.boltmem.cli.region.ListCommand;
import dev.boltmem.cli.region.PutCommand;
import dev.boltmem.cli.region.RemoveCommand;
import dev.boltmem.cli.region.TrimCommand;
import dev.boltmem.cli.setup.InitCommand;
import dev.boltmem.cli.setup.JoinCommand;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.doctor.DoctorCommand;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The command line. Only `service` loads Spring, to check its settings. */
public final class Cli {
    private static final List<String> COMMANDS = List.of(
            "init",
            "join",
            "serve",
            "ls",
            "create",
            "put",
            "get",
            "rm",
            "load",
            "unload",
            "models",
            "sync",
            "push",
            "pull",
            "peers",
            "topology",
            "status",
            "holds",
            "stop",
            "trim",
            "cache",
            "bench",
            "doctor",
            "service");

    private Cli() {}

    /** Returns the exit code. The first argument is a command, or asks for help or the version. */
    public static int run(SettingsCheck check, String... arguments) {
        // Spares picocli a search for Groovy and for classes that no option uses.
        System.setProperty("picocli.disable.closures", "true");
        System.setProperty("picocli.converters.excludes", "java.sql.*,java.time.*");
        return run(Streams.standard(), check, arguments);
    }

    static int run(Streams streams, SettingsCheck check, String... arguments) {
        String first = arguments[0];
        if (first.equals("help")) {
            return arguments.length > 1 ? run(streams, check, arguments[1], "--help") : run(streams, check, "--help");
        }
        if (!COMMANDS.contains(first) && !first.startsWith("-")) {
            streams.complain(
                    "There is no command \"" + first + "\". The commands are: " + String.join(", ", COMMANDS) + ".");
            return ExitCode.USAGE.number;
        }
        int code = parser(streams, check, first).execute(arguments);
        boolean written = streams.flush();
        if (code == 0 && !written) {
            streams.complain("Cannot write to standard output.");
            return ExitCode.FAILURE.number;
        }
        return code;
    }

    private static CommandLine parser(Streams streams, SettingsCheck check, String first) {
        CommandLine parser = new CommandLine(new Root());
        parser.getCommandSpec()
                .usageMessage()
                .exitCodeListHeading("%nExit codes:%n")
                .exitCodeList(ExitCode.meanings());
        // Reading a command's annotations takes time, so only the one that will run is added.
        for (String name : COMMANDS.contains(first) ? List.of(first) : COMMANDS) {
            parser.addSubcommand(name, command(name, streams, check));
        }
        return parser.setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOut(streams.out)
                .setErr(streams.err)
                .setParameterExceptionHandler((mistake, arguments) -> {
                    streams.complain(String.valueOf(mistake.getMessage()));
                    streams.err.println(
                            "See `" + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help`.");
                    return ExitCode.USAGE.number;
                });
    }

    private static Object command(String name, Streams streams, SettingsCheck check) {
        return switch (name) {
            case "init" -> new InitCommand(streams);
            case "join" -> new JoinCommand(streams);
            case "serve" -> new Serve(streams);
            case "ls" -> new ListCommand(streams);
            case "create" -> new CreateCommand(streams);
            case "put" -> new PutCommand(streams);
            case "get" -> new GetCommand(streams);
            case "rm" -> new RemoveCommand(streams);
            case "load" -> new LoadCommand(streams);
            case "unload" -> new UnloadCommand(streams);
            case "models" -> new ModelsCommand(streams);
            case "sync" -> new SyncCommand(streams);
            case "push" -> new PushCommand(streams);
            case "pull" -> new PullCommand(streams);
            case "peers" -> new PeersCommand(streams);
            case "topology" -> new TopologyCommand(streams);
            case "status" -> new StatusCommand(streams);
            case "holds" -> new HoldsCommand(streams);
            case "stop" -> new StopCommand(streams);
            case "trim" -> new TrimCommand(streams);
            case "cache" -> new CacheCommand(streams);
            case "bench" -> new BenchCommand(streams);
            case "doctor" -> new DoctorCommand();
            case "service" -> new ServiceCommand(streams, check);
            default -> throw new IllegalArgumentException(name);
        };
    }

    @Command(
            name = "boltmem",
            mixinStandardHelpOptions = true,
            versionProvider = Version.class,
            synopsisSubcommandLabel = "[COMMAND]",
            description = "Shared memory for inference workers. With no command, it serves.")
    static final class Root {}

    /** Only its help is here: serving is the entry point's business. */
    @Command(
            mixinStandardHelpOptions = true,
            versionProvider = Version.class,
            customSynopsis = "boltmem serve [--KEY=VALUE...]",
            description = {
                "Run the broker.",
                "Keys are Spring properties, as in --boltmem.capacity=64GiB or --server.port=7470."
            })
    static final class Serve implements Callable<Integer> {
        private final Streams streams;

        Serve(Streams streams) {
            this.streams = streams;
        }

        @Override
        public Integer call() {
            streams.complain("Settings have the form --KEY=VALUE.");
            return ExitCode.USAGE.number;
        }
    }
}
