package dev.boltmem.cli.command;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;

/** A failure that a command finds by itself. */
public final class CommandFailure extends RuntimeException {
    public final ExitCode exitCode;

    private CommandFailure(ExitCode exitCode, String message) {
        super(message);
        this.exitCode = exitCode;
    }

    public static CommandFailure of(ExitCode exitCode, String message) {
        return new CommandFailure(exitCode, message);
    }

    public static CommandFailure usage(String message) {
        return new CommandFailure(ExitCode.USAGE, message);
    }

    /** The action is a phrase such as "read weights.bin". */
    public static CommandFailure cannot(String action, IOException cause) {
        return new CommandFailure(ExitCode.FAILURE, "Cannot " + action + ": " + reason(cause) + ".");
    }

    private static String reason(IOException cause) {
        if (cause instanceof NoSuchFileException) {
            return "No such file or directory";
        }
        if (cause instanceof AccessDeniedException) {
            return "Permission denied";
        }
        String reason = cause instanceof FileSystemException ofFile ? ofFile.getReason() : cause.getMessage();
        return Objects.requireNonNullElse(reason, cause.toString()).replaceFirst("\\.$", "");
    }
}
