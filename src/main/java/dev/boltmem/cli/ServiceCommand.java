package dev.boltmem.cli;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Version;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.common.Problem;
import dev.boltmem.config.UserConfig;
import dev.boltmem.process.Tools;
import dev.boltmem.service.Installer;
import dev.boltmem.service.Job;
import dev.boltmem.service.Launchd;
import dev.boltmem.service.ServiceManager;
import dev.boltmem.service.Systemd;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Unmatched;

@Command(
        mixinStandardHelpOptions = true,
        versionProvider = Version.class,
        customSynopsis = {
            "boltmem service install [OPTIONS] [--KEY=VALUE...]",
            "       boltmem service restart|uninstall"
        },
        description = {
            "Run the broker at boot, under launchd or systemd.",
            "It needs root. The broker gets these settings, and runs in this folder. Installing again restarts it.",
            "Regions outlive a restart, so replace the jar and run `restart` to upgrade."
        })
final class ServiceCommand implements Callable<Integer> {
    enum Action {
        INSTALL,
        RESTART,
        UNINSTALL
    }

    enum Manager {
        LAUNCHD,
        SYSTEMD
    }

    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final Streams streams;
    private final SettingsCheck check;

    @Parameters(paramLabel = "ACTION", description = "install, restart or uninstall.")
    @Nullable
    Action action;

    @Option(names = "--user", paramLabel = "NAME", description = "Who the broker runs as. Default: who ran sudo.")
    @Nullable
    String user;

    @Option(names = "--print", description = "Print the job's file, and change nothing.")
    boolean print;

    @Option(names = "--manager", paramLabel = "NAME", description = "launchd or systemd. Default: this system's.")
    Manager kind = System.getProperty("os.name").startsWith("Mac") ? Manager.LAUNCHD : Manager.SYSTEMD;

    @Unmatched
    List<String> settings = new ArrayList<>();

    ServiceCommand(Streams streams, SettingsCheck check) {
        this.streams = streams;
        this.check = check;
    }

    @Override
    public Integer call() {
        Tools tools = new Tools(System.getenv().getOrDefault("PATH", ""), TIMEOUT);
        ServiceManager manager =
                kind == Manager.LAUNCHD ? new Launchd(Path.of("/"), tools) : new Systemd(Path.of("/"), tools);
        Action chosen = Objects.requireNonNull(action);
        String verb = chosen.name().toLowerCase(Locale.ROOT);
        try {
            if (chosen != Action.INSTALL && (print || user != null || !settings.isEmpty())) {
                throw Problem.invalid("%s takes no settings, --user or --print.", verb);
            }
            switch (chosen) {
                case INSTALL -> install(manager, tools);
                case RESTART ->
                    streams.say("Restarted the broker, which serves on port %d. `boltmem status` shows what it adopted."
                            .formatted(new Installer(manager, TIMEOUT).restart()));
                case UNINSTALL -> uninstall(manager);
            }
            return ExitCode.SUCCESS.number;
        } catch (Problem refused) {
            streams.complain(refused.detail());
            return ExitCode.USAGE.number;
        } catch (IOException failure) {
            String attempt = (chosen == Action.UNINSTALL ? "remove" : verb) + " " + manager.jobFile();
            streams.complain(
                    String.valueOf(CommandFailure.cannot(attempt, failure).getMessage()));
            return ExitCode.FAILURE.number;
        }
    }

    private void install(ServiceManager manager, Tools tools) throws IOException {
        Job.checkSettings(settings);
        String name = Objects.requireNonNullElse(
                user, System.getenv().getOrDefault("SUDO_USER", System.getProperty("user.name")));
        Job.checkUser(name);
        // Under sudo, this process's home is root's.
        Path config = UserConfig.path(tools.run("sh", "-c", "echo ~" + name).strip());
        InetSocketAddress rest = check.restAddress(config, settings);
        Job job = job(name, config, rest);
        if (rest.getPort() == 0) {
            throw Problem.invalid("A service needs a fixed server.port, so that its workers find it.");
        }
        if (print) {
            streams.out.print(manager.describe(job));
            return;
        }
        new Installer(manager, TIMEOUT).install(job, rest);
        streams.say("Installed %s. The broker runs as %s, on port %d; `%s` shows its log.%s"
                .formatted(manager.jobFile(), job.user(), rest.getPort(), manager.logCommand(), manager.advice(job)));
    }

    private void uninstall(ServiceManager manager) throws IOException {
        streams.say(
                new Installer(manager, TIMEOUT).uninstall()
                        ? "Stopped the broker, and removed " + manager.jobFile()
                                + ". A keeper frees its regions after boltmem.restart.grace, or on `boltmem stop --release`."
                        : "There is no " + manager.jobFile() + " to remove.");
    }

    private Job job(String name, Path config, InetSocketAddress rest) throws IOException {
        Map<String, String> caller = System.getenv();
        String launcher = caller.get("BOLTMEM_LAUNCHER");
        if (launcher == null) {
            throw Problem.invalid("The job runs bin/boltmem, so run this command through that, not `java -jar`.");
        }
        Map<String, String> environment = new TreeMap<>(Map.of("JAVA_HOME", System.getProperty("java.home")));
        String host = rest.getAddress().getHostAddress().replaceFirst("%.*", "");
        environment.put(Installer.REST_ADDRESS, host + ":" + rest.getPort());
        environment.put(UserConfig.VARIABLE, config.toString());
        // A variable, so that a flag can turn it off.
        environment.put("BOLTMEM_RESTART_KEEPREGIONS", "true");
        environment.compute("BOLTMEM_JAVA_OPTS", (variable, unset) -> caller.get(variable));
        return new Job(
                Path.of(launcher).toRealPath(), settings, name, Path.of("").toAbsolutePath(), environment);
    }
}
