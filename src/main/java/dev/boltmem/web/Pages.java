package dev.boltmem.web;

import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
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
    private static final String STATUS_SCRIPTS =
            "api cache cluster detail devices elements format health main models problems regions sign-in slabs topology transfers update";
    private static final Map<String, String> FILES = files();

    /** Swagger UI sets styles on its elements. */
    private static final String POLICY =
            "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'";

    private static Map<String, String> files() {
        Map<String, String> files = new HashMap<>(Map.of("/", "pages/status/index.html"));
        Stream.concat(
                        Stream.of("/token.js", "/status/status.css", "/swagger-ui/index.html", "/swagger-ui/start.js"),
                        Stream.of(STATUS_SCRIPTS.split(" ")).map(name -> "/status/" + name + ".js"))
                .forEach(path -> files.put(path, "pages" + path));
        Stream.of("/swagger-ui.css", "/swagger-ui-bundle.js")
                .forEach(file -> files.put("/swagger-ui" + file, SWAGGER_UI + file));
        return Map.copyOf(files);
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
