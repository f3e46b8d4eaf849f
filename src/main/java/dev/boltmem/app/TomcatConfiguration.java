package dev.boltmem.app;

import dev.boltmem.region.Upload;
import jakarta.servlet.ServletException;
import java.io.IOException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.core.StandardHost;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.ActionCode;
import org.apache.coyote.ContinueResponseTiming;
import org.apache.coyote.http11.AbstractHttp11Protocol;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Makes Tomcat keep the contract and the limits. */
@Configuration(proxyBeanMethods = false)
class TomcatConfiguration {
    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> boundedRequests() {
        return tomcat -> {
            tomcat.setProtocol(LeanHttpProtocol.class.getName());
            tomcat.addContextValves(new LeanHttpProtocol.DropCharacterBuffer(), new UnreadBodies());
        };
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
            tomcat.addContextValves(new OfferContinue());
        };
    }

    /** Tomcat sends the 100 at the first blocking read, which an upload never makes. */
    private static final class OfferContinue extends ValveBase {
        OfferContinue() {
            super(true);
        }

        @Override
        public void invoke(Request request, Response response) throws IOException, ServletException {
            if (request.getCoyoteRequest().hasExpectation()) {
                Runnable invite =
                        () -> response.getCoyoteResponse().action(ActionCode.ACK, ContinueResponseTiming.ALWAYS);
                request.setAttribute(Upload.INVITE_BODY, invite);
            }
            getNext().invoke(request, response);
        }
    }
}
