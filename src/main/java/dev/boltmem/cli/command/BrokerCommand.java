package dev.boltmem.cli.command;

import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.ConnectOptions;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Wait;
import dev.boltmem.common.Sizes;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** A command that talks to a broker: the common options, and how failures become messages and exit codes. */
@Command(
        mixinStandardHelpOptions = true,
        versionProvider = Version.class,
        sortOptions = false,
        abbreviateSynopsis = true)
public abstract class BrokerCommand implements Callable<Integer> {
    /** Below this, loading JNA and mapping a slab take longer than HTTP does. */
    private static final long WORTH_MAPPING_BYTES = 64 * Sizes.MIB;

    protected final Streams streams;

    @Option(names = "--json", order = 100, description = "Print the broker's JSON.")
    protected boolean json;

    @Option(
            names = "--url",
            order = 101,
            paramLabel = "URL",
            description = "The broker. Default: BOLTMEM_URL, or http://127.0.0.1:7470.")
    protected @Nullable String url;

    @Option(
            names = "--token",
            order = 102,
            paramLabel = "TOKEN",
            description = "Default: BOLTMEM_TOKEN, which other users cannot see in ps.")
    @Nullable
    String token;

    @Option(
            names = "--ca-file",
            order = 103,
            paramLabel = "FILE",
            description = "Authorities to trust for https. Default: BOLTMEM_CA_FILE.")
    @Nullable
    Path caFile;

    private ExitCode outcome = ExitCode.SUCCESS;

    protected BrokerCommand(Streams streams) {
        this.streams = streams;
    }

    protected abstract void run(Broker broker, Undo undo);

    @Override
    public Integer call() {
        Undo undo = new Undo(streams);
        try (Broker broker = Broker.connect(connectOptions().local(false));
                undo) {
            run(broker, undo);
        } catch (BoltmemException failure) {
            if (!undo.wasInterrupted()) {
                report(failure);
            }
        } catch (CommandFailure failure) {
            if (!undo.wasInterrupted()) {
                report(failure.exitCode, String.valueOf(failure.getMessage()));
            }
        } finally {
            undo.close();
        }
        return outcome.number;
    }

    /** A second connection, which copies through shared memory if it can and that pays. */
    protected Broker connectForCopying(long bytes) {
        return Broker.connect(bytes < WORTH_MAPPING_BYTES ? connectOptions().local(false) : connectOptions());
    }

    /** A second connection, which shares memory or says why it cannot. */
    protected Broker connectForSharing() {
        return Broker.connect(connectOptions().local(true));
    }

    /** Whether a name or a hub id stands for a model on a node, and not just for a region. */
    protected static boolean isModel(Broker broker, String ref, String node) {
        try {
            List<JsonObject> models = broker.modelListing(ref, node).objects("models");
            if (models.isEmpty()) {
                return ref.contains("/");
            }
            // A region that others are grouped under by their label need not be a manifest.
            return ref.contains("/")
                    || models.get(0).objects("regions").stream()
                            .anyMatch(region -> region.text("name").equals(ref))
                    || !exists(broker, ref, node);
        } catch (ApiException.NotFound firstRelease) {
            return false;
        }
    }

    private static boolean exists(Broker broker, String ref, String node) {
        try {
            broker.get(ref, node, Wait.NONE);
            return true;
        } catch (ApiException.RegionNotFound missing) {
            return false;
        }
    }

    protected ProgressBar progressBar(Undo undo) {
        return undo.make(() -> new ProgressBar(streams), ProgressBar::close);
    }

    protected void print(JsonObject asJson, String asText) {
        streams.say(json ? asJson.toString() : asText);
    }

    protected void report(BoltmemException failure) {
        report(
                ExitCode.of(failure),
                failure instanceof ApiException refusal
                        ? refusal.problem()
                        : JsonObject.EMPTY.with("detail", failure.getMessage()));
    }

    protected void report(ExitCode code, String detail) {
        report(code, JsonObject.EMPTY.with("detail", detail));
    }

    /** The first failure gives the exit code. */
    protected void report(ExitCode code, JsonObject problem) {
        outcome = outcome == ExitCode.SUCCESS ? code : outcome;
        if (json) {
            streams.err.println(problem);
        } else {
            streams.complain(problem.text("detail"));
        }
    }

    private ConnectOptions connectOptions() {
        ConnectOptions options = ConnectOptions.defaults();
        options = url == null ? options : options.url(url);
        options = token == null ? options : options.token(token);
        return caFile == null ? options : options.caFile(caFile);
    }
}
