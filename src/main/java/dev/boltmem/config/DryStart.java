package dev.boltmem.config;

import ch.qos.logback.classic.LoggerContext;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.web.AccessRules;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.slf4j.LoggerFactory;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.StandardEnvironment;

/** Checks settings as a start would, and opens nothing. A service lacks the caller's environment, so this does too. */
public final class DryStart {
    private DryStart() {}

    public static InetSocketAddress restAddress(Path userConfig, List<String> settings) {
        SpringApplication application = new SpringApplication(DryStart.class);
        application.setDefaultProperties(UserConfig.loading(userConfig));
        application.setWebApplicationType(WebApplicationType.NONE);
        application.setBannerMode(Banner.Mode.OFF);
        StandardEnvironment environment = new StandardEnvironment();
        environment.getPropertySources().remove(StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME);
        environment.getPropertySources().remove(StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME);
        application.setEnvironment(environment);
        // Standard output is the command's, and a failure is thrown.
        System.setProperty(LoggingSystem.SYSTEM_PROPERTY, LoggingSystem.NONE);
        ((LoggerContext) LoggerFactory.getILoggerFactory()).reset();
        try (ConfigurableApplicationContext context = application.run(settings.toArray(String[]::new))) {
            Binder binder = Binder.get(context.getEnvironment());
            BoltmemProperties properties = StrictBinding.bind(context.getEnvironment());
            ServerProperties server = binder.bindOrCreate("server", ServerProperties.class);
            int port = Objects.requireNonNullElse(server.getPort(), 0);
            if (port < 0 || port > 65_535) {
                throw Problem.invalid("server.port must be at most 65535, not %d.", port);
            }
            AccessRules unusedRules =
                    new AccessRules(Secrets.token(properties), Secrets.metricsToken(properties), server.getAddress());
            Settings unusedSettings = Settings.of(properties, port);
            return new InetSocketAddress(server.getAddress(), port);
        } catch (Problem refused) {
            throw refused;
        } catch (IOException | RuntimeException failure) {
            FailureAnalysis badYaml = new BadYamlAnalyzer().analyze(failure);
            if (badYaml != null) {
                throw Problem.invalid("%s %s", badYaml.getDescription(), badYaml.getAction());
            }
            throw Problem.invalid(
                    "%s cannot be read: %s",
                    failure instanceof BindException bad ? bad.getName() : "The settings",
                    Text.sentence(Text.causeOf(NestedExceptionUtils.getMostSpecificCause(failure))));
        }
    }
}
