package dev.boltmem.service;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** A broker as the system is to run it. {@code settings} each have the form {@code --KEY=VALUE}. */
public record Job(Path launcher, List<String> settings, String user, Path folder, Map<String, String> environment) {
    public Job {
        checkSettings(settings);
        checkUser(user);
        Stream.of(List.of(launcher.toString(), folder.toString()), environment.values())
                .flatMap(texts -> texts.stream())
                .forEach(Job::checkOneLine);
    }

    List<String> command() {
        return Stream.concat(Stream.of(launcher.toString(), "serve"), settings.stream())
                .toList();
    }

    public static void checkUser(String user) {
        if (!user.matches("\\w[\\w.@-]*")) {
            throw Problem.invalid("%s is not a user's name.", Text.quote(user));
        }
    }

    public static void checkSettings(List<String> settings) {
        for (int i = 0; i < settings.size(); i++) {
            checkSetting(i + 1, settings.get(i));
            checkOneLine(settings.get(i));
        }
    }

    private static void checkSetting(int number, String setting) {
        if (!setting.matches("(?s)--\\w+\\.[\\w.\\[\\]-]+=.*")) {
            // Not shown, as in `--boltmem.token WORD` it is a secret.
            throw Problem.invalid("Setting %d does not have the form --boltmem.KEY=VALUE.", number);
        }
        String key = setting.substring(2, setting.indexOf('='));
        if (key.toLowerCase(Locale.ROOT).matches(".*(token|secret|password)")) {
            throw Problem.invalid(
                    "Every user can read the job's file, so %s must not be in it. Set %s.",
                    key, key.startsWith("boltmem.") ? key + "-file" : "it in application.yml in this folder");
        }
    }

    private static void checkOneLine(String text) {
        if (text.chars().anyMatch(Character::isISOControl)) {
            throw Problem.invalid("%s has a control character, which a job's file cannot hold.", Text.quote(text));
        }
    }
}
