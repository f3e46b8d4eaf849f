package dev.boltmem.web;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import org.apache.catalina.core.StandardHost;
import org.apache.coyote.AbstractProtocol;
import org.apache.coyote.ContinueResponseTiming;
import org.apache.coyote.http11.AbstractHttp11Protocol;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Makes Tomcat keep the contract. Its limits are in application.properties. */
@Configuration(proxyBeanMethods = false)
class TomcatConfiguration {
    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> openRequestsGauge(ObjectProvider<MeterRegistry> meters) {
        return tomcat -> tomcat.addConnectorCustomizers(
                connector -> Gauge.builder("boltmem.requests.open", ((AbstractProtocol<?>)
                                connector.getProtocolHandler())::getWaitingProcessorCount)
                        .description("Waits, uploads and downloads that are open")
                        .register(meters.getObject()));
    }

    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> problemsInPlaceOfPages() {
        return tomcat -> tomcat.addContextCustomizers(context -> {
            StandardHost host = (StandardHost) context.getParent();
            // The last valve is the first to see an error, and the host adds its own unless it finds this class.
            host.getPipeline().addValve(new ProblemReportValve());
            host.setErrorReportValveClass(ProblemReportValve.class.getName());
        });
    }

    /** Lets a client that sends {@code Expect: 100-continue}, as curl does, hear of a refusal before it uploads. */
    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> continueOnlyWhenAccepted() {
        return tomcat -> {
            tomcat.addConnectorCustomizers(connector -> ((AbstractHttp11Protocol<?>) connector.getProtocolHandler())
                    .setContinueResponseTiming(ContinueResponseTiming.ON_REQUEST_BODY_READ.toString()));
            tomcat.addContextValves(new ClientConnection.Valve());
        };
    }
}
