package dev.boltmem.config;

import dev.boltmem.common.Problem;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Refuses valid YAML that does not say what its writer meant. No message shows a value, which may be a secret. */
final class YamlMistakes {
    private static final List<ConfigurationPropertyName> GROUPS = names("boltmem", "server", "server.ssl");
    private static final List<ConfigurationPropertyName> INNER_GROUPS =
            names("boltmem.tcp", "boltmem.rdma", "boltmem.gpu");
    private static final List<ConfigurationPropertyName> TEXTS =
            names("boltmem.node", "boltmem.token", "boltmem.metrics-token", "boltmem.cluster-secret");

    private YamlMistakes() {}

    private static List<ConfigurationPropertyName> names(String... keys) {
        return Stream.of(keys).map(ConfigurationPropertyName::of).toList();
    }

    static void check(Environment environment) {
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (!(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource)) {
                Stream.of(GROUPS, INNER_GROUPS, TEXTS)
                        .flatMap(List::stream)
                        .forEach(name -> check(source.getConfigurationProperty(name)));
            }
        }
    }

    private static void check(@Nullable ConfigurationProperty setting) {
        if (setting == null) {
            return;
        }
        ConfigurationPropertyName name = setting.getName();
        boolean isEmpty = String.valueOf(setting.getValue()).isEmpty();
        boolean isInnerGroup = INNER_GROUPS.contains(name);
        if (isEmpty && isInnerGroup) {
            throw Problem.invalid("%s has no settings under it (%s). Remove that line.", name, setting.getOrigin());
        }
        if (!isEmpty && (isInnerGroup || GROUPS.contains(name))) {
            throw Problem.invalid(
                    "%s is a group of settings, but has a value (%s). In YAML, each colon needs a plain space after it.",
                    name, setting.getOrigin());
        }
        // YAML makes 8 of 010, false of no, and infinity of a hex secret such as 12e3456.
        if (TEXTS.contains(name) && !(setting.getValue() instanceof CharSequence)) {
            throw Problem.invalid(
                    "YAML reads %s as a number, true or false (%s), which can change it. Put it in quotes.",
                    name, setting.getOrigin());
        }
    }
}
