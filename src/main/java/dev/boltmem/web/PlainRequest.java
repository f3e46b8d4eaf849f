package dev.boltmem.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;

/**
 * A request as the contract reads it: parameters come from the query alone, and a JSON body is JSON whatever its
 * Content-Type. Left alone, the container would take the body of a bare {@code curl -d} for a form, and eat it.
 */
final class PlainRequest extends HttpServletRequestWrapper implements AutoCloseable {
    private final Map<String, String[]> parameters;
    private final @Nullable JsonBody jsonBody;

    PlainRequest(HttpServletRequest request, Budget allBodies) throws IOException {
        super(request);
        parameters = parse(request.getQueryString());
        jsonBody = request.getMethod().equals("POST") ? new JsonBody(request, allBodies) : null;
    }

    private static Map<String, String[]> parse(@Nullable String query) {
        Map<String, String[]> parsed = new LinkedHashMap<>();
        for (String pair : query == null ? new String[0] : query.split("&", -1)) {
            if (!pair.isEmpty()) {
                String[] nameAndValue = pair.split("=", 2);
                parsed.merge(
                        decode(nameAndValue[0]),
                        new String[] {nameAndValue.length == 2 ? decode(nameAndValue[1]) : ""},
                        (earlier, later) -> Stream.concat(Stream.of(earlier), Stream.of(later))
                                .toArray(String[]::new));
            }
        }
        return parsed;
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text, UTF_8);
        } catch (IllegalArgumentException malformed) {
            throw Problem.invalid("The query has a bad %% escape in %s. Write a %% sign as %%25.", Text.quote(text));
        }
    }

    @Override
    public @Nullable String getParameter(String name) {
        String[] values = parameters.get(name);
        return values == null ? null : values[0];
    }

    @Override
    public String @Nullable [] getParameterValues(String name) {
        return parameters.get(name);
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        return Collections.unmodifiableMap(parameters);
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(parameters.keySet());
    }

    @Override
    public String getContentType() {
        return jsonBody != null ? MediaType.APPLICATION_JSON_VALUE : MediaType.APPLICATION_OCTET_STREAM_VALUE;
    }

    @Override
    public @Nullable String getCharacterEncoding() {
        return null;
    }

    @Override
    public @Nullable String getHeader(String name) {
        return name.equalsIgnoreCase(HttpHeaders.CONTENT_TYPE) ? getContentType() : super.getHeader(name);
    }

    @Override
    public Enumeration<String> getHeaders(String name) {
        return name.equalsIgnoreCase(HttpHeaders.CONTENT_TYPE)
                ? Collections.enumeration(List.of(getContentType()))
                : super.getHeaders(name);
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
        return jsonBody == null ? super.getInputStream() : jsonBody;
    }

    @Override
    public void close() {
        if (jsonBody != null) {
            jsonBody.release();
        }
    }
}
