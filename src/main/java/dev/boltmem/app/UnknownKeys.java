package dev.boltmem.app;

import dev.boltmem.common.Problem;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.springframework.boot.context.event.ApplicationPreparedEvent;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Refuses a misspelled {@code boltmem.*} key, which Spring would ignore. The environment is left alone, as it also has
 * the clients' variables.
 */
final class UnknownKeys implements ApplicationListener<ApplicationPreparedEvent> {
    private static final ConfigurationPropertyName PREFIX = ConfigurationPropertyName.of("boltmem");

    @Override
    public void onApplicationEvent(ApplicationPreparedEvent event) {
        List<ConfigurationPropertyName> known =
                keysOf(BoltmemProperties.class, PREFIX).toList();
        for (ConfigurationPropertySource source :
                ConfigurationPropertySources.get(event.getApplicationContext().getEnvironment())) {
            if (source instanceof IterableConfigurationPropertySource names
                    && !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource)) {
                names.forEach(name -> YamlSlips.check(source.getConfigurationProperty(name), known));
                names.stream().filter(PREFIX::isAncestorOf).forEach(name -> check(name, known));
            }
        }
    }

    private static void check(ConfigurationPropertyName name, List<ConfigurationPropertyName> known) {
        if (!known.contains(name.isLastElementIndexed() ? name.getParent() : name)) {
            // In `--boltmem.token:WORD`, Spring takes the secret for a part of the key.
            String shown = name.toString().replaceFirst("(token|secret).{6,}", "$1...");
            throw Problem.invalid("%s is not a setting. The settings are: %s.", shown, known);
        }
    }

    private static Stream<ConfigurationPropertyName> keysOf(Class<?> type, ConfigurationPropertyName prefix) {
        return Arrays.stream(type.getRecordComponents()).flatMap(component -> {
            ConfigurationPropertyName key = prefix.append(dashed(component));
            return component.getType().isRecord() ? keysOf(component.getType(), key) : Stream.of(key);
        });
    }

    private static String dashed(RecordComponent component) {
        return component.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
    }
}
