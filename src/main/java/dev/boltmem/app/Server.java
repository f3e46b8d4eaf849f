package dev.boltmem.app;

import dev.boltmem.broadcast.Broadcasts;
import dev.boltmem.cache.PrefixCache;
import dev.boltmem.common.Json;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.config.BoltmemProperties;
import dev.boltmem.config.Secrets;
import dev.boltmem.config.Settings;
import dev.boltmem.config.StrictBinding;
import dev.boltmem.files.Syncs;
import dev.boltmem.mesh.Topology;
import dev.boltmem.model.Models;
import dev.boltmem.overview.Overview;
import dev.boltmem.peer.Forgetting;
import dev.boltmem.peer.Peers;
import dev.boltmem.rdma.Connections;
import dev.boltmem.region.Regions;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.region.view.RegionViews;
import dev.boltmem.transfer.Transfers;
import dev.boltmem.web.AccessRules;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.config.MeterFilter;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ComponentScan;
import org.springframework.core.env.Environment;
import tools.jackson.databind.json.JsonMapper;

/**
 * Serves a {@link Broker} over HTTP. Reading every class to find the components would take a tenth of the start, so
 * outside three packages only controllers are found, by their names.
 */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
@ComponentScan({"dev.boltmem.app", "dev.boltmem.web", "dev.boltmem.region.http"})
@ComponentScan(basePackages = "dev.boltmem", resourcePattern = "**/*Controller.class")
public class Server {
    private static final Logger LOG = LoggerFactory.getLogger(Server.class);

    public static ConfigurableApplicationContext serve(String... arguments) {
        return serve(Map.of(), arguments);
    }

    static ConfigurableApplicationContext serve(Map<String, Object> defaults, String... arguments) {
        SpringApplication application = new SpringApplication(Server.class);
        application.setDefaultProperties(defaults);
        application.addListeners(new SafeLogs());
        return application.run(arguments);
    }

    @Bean
    BoltmemProperties properties(Environment environment) {
        return StrictBinding.bind(environment);
    }

    @Bean
    AccessRules accessRules(BoltmemProperties properties, ServerProperties server) {
        return new AccessRules(Secrets.token(properties), Secrets.metricsToken(properties), server.getAddress());
    }

    /** It takes the access rules only so that a bad address or token is refused before anything is opened. */
    @Bean
    Broker broker(BoltmemProperties properties, ServerProperties server, AccessRules checked, MeterRegistry meters) {
        try {
            return new Broker(Settings.of(properties, Objects.requireNonNullElse(server.getPort(), 0)), meters);
        } catch (IOException failure) {
            throw Problem.invalid(
                    "%s",
                    Text.sentence(
                            failure instanceof FileSystemException
                                    ? "The socket cannot be set up (boltmem.socket): " + failure
                                    : Text.causeOf(failure)));
        }
    }

    /** So that a dashboard can name nodes as their peers do, whatever address they are scraped at. */
    @Bean
    MeterFilter nodeLabel(BoltmemProperties properties) {
        Tag node = Tag.of("node", Settings.nodeName(properties.node()));
        return new MeterFilter() {
            @Override
            public Meter.Id map(Meter.Id id) {
                return id.getName().startsWith("boltmem.") ? id.withTag(node) : id;
            }
        };
    }

    @Bean
    JsonMapper jsonMapper() {
        return Json.MAPPER;
    }

    // The broker closes its own parts, so these beans have no destroy method.

    @Bean(destroyMethod = "")
    Transfers transfers(Broker broker) {
        return broker.transfers;
    }

    @Bean(destroyMethod = "")
    Broadcasts broadcasts(Broker broker) {
        return broker.broadcasts;
    }

    @Bean(destroyMethod = "")
    PrefixCache prefixCache(Broker broker) {
        return broker.cache;
    }

    @Bean
    NodeIdentity identity(Broker broker) {
        return broker.identity;
    }

    @Bean
    Models models(Broker broker) {
        return broker.models;
    }

    @Bean(destroyMethod = "")
    Timers timers(Broker broker) {
        return broker.timers;
    }

    @Bean(destroyMethod = "")
    Topology topology(Broker broker) {
        return broker.topology;
    }

    @Bean
    Regions regions(Broker broker) {
        return broker.regions;
    }

    @Bean
    RegionViews regionViews(Broker broker) {
        return broker.views;
    }

    @Bean
    RegionDirectory.ByNode directories(Broker broker) {
        return broker.directories;
    }

    @Bean
    Peers peers(Broker broker) {
        return broker.peers;
    }

    @Bean(destroyMethod = "")
    Syncs syncs(Broker broker) {
        return broker.syncs;
    }

    @Bean(destroyMethod = "")
    Overview overview(Broker broker) {
        return broker.overview;
    }

    @Bean
    Forgetting forgetting(Broker broker) {
        return broker.forgetting;
    }

    @Bean
    Connections connections(Broker broker) {
        return broker.connections;
    }

    @Bean
    ApplicationListener<ApplicationReadyEvent> announce(Broker broker, BoltmemProperties properties) {
        return ready -> {
            String port = ready.getApplicationContext().getEnvironment().getRequiredProperty("local.server.port");
            LOG.info(
                    "Node {} serves REST on port {} and workers on {}, with {} of shared memory; {}",
                    broker.identity.name(),
                    port,
                    broker.settings.socket(),
                    Sizes.format(broker.settings.capacityBytes()),
                    broker.peerPort == null
                            ? "it has no cluster secret, so no peers"
                            : "peers use port " + broker.peerPort);
            if (properties.portFile() != null) {
                writeWhole(Path.of(properties.portFile()), port + "\n");
            }
        };
    }

    private static void writeWhole(Path file, String text) {
        try {
            Path partial = Files.writeString(Path.of(file + ".partial"), text);
            Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            throw Problem.invalid("boltmem.port-file cannot be written: %s.", failure);
        }
    }
}
