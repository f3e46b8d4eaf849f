package dev.boltmem.cli;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;

/** Reads a broker's settings as a start in this folder would. */
@FunctionalInterface
public interface SettingsCheck {
    /** Returns where it would serve REST, or throws the problem that would stop it. */
    InetSocketAddress restAddress(Path userConfig, List<String> settings);
}
