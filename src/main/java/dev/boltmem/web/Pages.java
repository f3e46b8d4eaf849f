package dev.boltmem.web;

import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
import java.util.Map;
import java.util.Optional;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;
import org.springframework.http.HttpStatus;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.webjars.WebJarVersionLocator;

/** The files of the status page and of Swagger UI. They say nothing of this node, so a browser gets them without the token. */
@Configuration(proxyBeanMethods = false)
class Pages {
    private static final String API_PAGE = "/swagger-ui.html";
    private static final String SWAGGER_UI =
            "META-INF/resources/webjars/swagger-ui/" + new WebJarVersionLocator().version("swagger-ui");
    private static final Map<String, String> FILES = Map.ofEntries(
            Map.entry("/", "pages/status/index.html"),
            own("/token.js"),
            own("/status/status.css"),
            own("/status/main.js"),
            own("/status/elements.js"),
            own("/status/sections.js"),
            own("/status/topology.js"),
            own("/swagger-ui/index.html"),
            own("/swagger-ui/start.js"),
            Map.entry("/swagger-ui/swagger-ui.css", SWAGGER_UI + "/swagger-ui.css"),
            Map.entry("/swagger-ui/swagger-ui-bundle.js", SWAGGER_UI + "/swagger-ui-bundle.js"));

    /** Swagger UI sets styles on its elements. */
    private static final String POLICY =
            "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'";

    private static Map.Entry<String, String> own(String path) {
        return Map.entry(path, "pages" + path);
    }

    static boolean areAskedFor(HttpServletRequest request) {
        String path = request.getRequestURI();
        return (FILES.containsKey(path) || path.equals(API_PAGE))
                && (request.getMethod().equals("GET") || request.getMethod().equals("HEAD"));
    }

    @Bean
    RouterFunction<ServerResponse> pageFiles() {
        return RouterFunctions.route()
                .GET(
                        API_PAGE,
                        request -> ServerResponse.status(HttpStatus.FOUND)
                                .location(URI.create("swagger-ui/index.html"))
                                .build())
                .resources(
                        request ->
                                Optional.ofNullable(FILES.get(request.path())).<Resource>map(ClassPathResource::new),
                        (file, headers) -> headers.set("Content-Security-Policy", POLICY))
                .build();
    }
}
