package dev.boltmem.cli.command;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.Properties;
import picocli.CommandLine;

/** The version that the build recorded. */
public final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() throws IOException {
        Properties build = new Properties();
        try (InputStream in = Version.class.getResourceAsStream("/META-INF/build-info.properties")) {
            build.load(Objects.requireNonNull(in, "The build did not record its version."));
        }
        return new String[] {"boltmem " + build.getProperty("build.version")};
    }
}
