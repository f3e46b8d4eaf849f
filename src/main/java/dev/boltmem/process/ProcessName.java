package dev.boltmem.process;

import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What an operator would call a process. A program's own arguments may hold secrets, so they are never a part of it. */
public final class ProcessName {
    private static final int MAX_LENGTH = 255;
    private static final Pattern PYTHON = Pattern.compile("(?i)(python|pypy)[0-9.]*[dtw]?");
    /** Switches may come before the one option that has a value, as in {@code -um} and {@code -Wignore}. */
    private static final Pattern PYTHON_OPTION = Pattern.compile("(?s)-[a-zA-Z]*?([cmWX])(.*)");

    private static final Set<String> JAVA_OPTIONS_WITH_VALUE = Set.of(
            "-cp",
            "-classpath",
            "--class-path",
            "-p",
            "--module-path",
            "--upgrade-module-path",
            "--add-modules",
            "--limit-modules",
            "--add-exports",
            "--add-opens",
            "--add-reads",
            "--patch-module",
            "--enable-native-access",
            "--source");

    private ProcessName() {}

    /** Null if the process has ended, or the system does not say. */
    public static @Nullable String of(long pid) {
        Optional<ProcessHandle.Info> info = pid > 0 ? ProcessHandle.of(pid).map(ProcessHandle::info) : Optional.empty();
        return info.flatMap(ProcessHandle.Info::command)
                .map(command -> of(
                        command,
                        info.flatMap(ProcessHandle.Info::arguments)
                                .map(List::of)
                                .orElse(List.of())))
                .orElse(null);
    }

    /** The script, module, jar or class that an interpreter runs, and otherwise the executable. */
    static String of(String executable, List<String> arguments) {
        String own = fileName(executable);
        Optional<String> program = PYTHON.matcher(own).matches()
                ? pythonProgram(arguments.iterator())
                : own.equals("java") ? javaProgram(arguments.iterator()) : Optional.empty();
        return program.map(ProcessName::fileName)
                .filter(name -> !name.isEmpty() && name.length() <= MAX_LENGTH)
                .orElse(own);
    }

    private static Optional<String> pythonProgram(Iterator<String> arguments) {
        while (arguments.hasNext()) {
            String argument = arguments.next();
            Matcher option = PYTHON_OPTION.matcher(argument);
            if (option.matches()) {
                Optional<String> value = option.group(2).isEmpty() ? next(arguments) : Optional.of(option.group(2));
                if (option.group(1).equals("m")) {
                    return value;
                }
                if (option.group(1).equals("c")) {
                    break;
                }
            } else if (argument.equals("--check-hash-based-pycs")) {
                next(arguments);
            } else if (argument.equals("-")) {
                break;
            } else if (!argument.startsWith("-")) {
                return Optional.of(argument);
            }
        }
        return Optional.empty();
    }

    private static Optional<String> javaProgram(Iterator<String> arguments) {
        while (arguments.hasNext()) {
            String argument = arguments.next();
            if (JAVA_OPTIONS_WITH_VALUE.contains(argument)) {
                next(arguments);
            } else if (argument.startsWith("@")) {
                // The file may name the class, and then what follows is the program's.
                break;
            } else if (argument.startsWith("--module=") || !argument.startsWith("-")) {
                return Optional.of(argument.replaceFirst("^--module=", ""));
            }
        }
        return Optional.empty();
    }

    private static Optional<String> next(Iterator<String> arguments) {
        return arguments.hasNext() ? Optional.of(arguments.next()) : Optional.empty();
    }

    private static String fileName(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }
}
