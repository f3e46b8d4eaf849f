package dev.boltmem.cli.command;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import picocli.CommandLine;

/** Reads an offset or a length, as the broker reads a size. */
public final class ByteCount implements CommandLine.ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
        try {
            return text.equals("0") ? 0 : Sizes.parse("it", text);
        } catch (Problem problem) {
            throw new CommandLine.TypeConversionException(problem.detail());
        }
    }
}
