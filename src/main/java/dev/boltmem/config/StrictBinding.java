package dev.boltmem.config;

import dev.boltmem.common.Problem;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Binds {@code boltmem.*} and refuses a misspelled key, but not in the environment, which has the clients' variables too. */
public final class StrictBinding {
    private StrictBinding() {}

    public static BoltmemProperties bind(Environment environment) {
        YamlMistakes.check(environment);
        BindHandler strict = new NoUnboundElementsBindHandler(
                BindHandler.DEFAULT,
                source -> !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource));
        try {
            return Binder.get(environment).bindOrCreate("boltmem", Bindable.of(BoltmemProperties.class), strict);
        } catch (BindException failure) {
            if (failure.getCause() instanceof UnboundConfigurationPropertiesException unknown) {
                // Spring's own report would show the value. In `--boltmem.token:WORD`, the secret is a part of the key.
                String key = unknown.getUnboundProperties()
                        .iterator()
                        .next()
                        .getName()
                        .toString();
                throw Problem.invalid(
                        "%s is not a setting. docs/configuration.md lists them.",
                        key.replaceFirst("(token|secret).{6,}", "$1..."));
            }
            throw failure;
        }
    }
}
