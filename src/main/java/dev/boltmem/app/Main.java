package dev.boltmem.app;

import dev.boltmem.cli.Cli;
import dev.boltmem.config.DryStart;
import dev.boltmem.config.UserConfig;
import java.util.Arrays;
import java.util.Set;

/** The jar's entry point: it serves, or runs a command. */
public final class Main {
    private static final Set<String> QUESTIONS = Set.of("--help", "--version", "-h", "-V");
    private static final int USAGE_EXIT_CODE = 2;

    private Main() {}

    public static void main(String[] arguments) {
        boolean saysServe = arguments.length > 0 && arguments[0].equals("serve");
        String[] settings = saysServe ? Arrays.copyOfRange(arguments, 1, arguments.length) : arguments;
        boolean isCommand = !saysServe && arguments.length > 0 && !arguments[0].startsWith("--");
        if (isCommand) {
            System.exit(command(arguments));
        }
        for (String setting : settings) {
            if (QUESTIONS.contains(setting)) {
                System.exit(saysServe ? command("serve", setting) : command(setting));
            }
        }
        for (int i = 0; i < settings.length; i++) {
            // Spring would ignore the word, so `boltmem --url=... ls` would start a broker.
            if (!settings[i].startsWith("--")) {
                // Not shown, as in `--boltmem.token WORD` it is a secret.
                System.err.println("boltmem: Argument " + (i + (saysServe ? 2 : 1))
                        + " is out of place. A command comes first, as in `boltmem ls --json`,"
                        + " and the broker's settings have the form --KEY=VALUE.");
                System.exit(USAGE_EXIT_CODE);
            }
        }
        ExitDeadline.install();
        Server.serve(UserConfig.loading(UserConfig.path()), settings);
    }

    private static int command(String... arguments) {
        // A method reference would load Spring's classes for every command.
        return Cli.run((config, settings) -> DryStart.restAddress(config, settings), arguments);
    }
}
