package dev.boltmem.web;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.common.Token;
import jakarta.servlet.http.HttpServletRequest;
import java.net.InetAddress;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Who may call what. With a token, those who show it; without one, programs on this machine, but not web pages. */
public final class AccessRules {
    private static final Set<String> PROBES =
            Set.of("/actuator/health", "/actuator/health/liveness", "/actuator/health/readiness");
    private static final String METRICS = "/actuator/prometheus";
    private static final Pattern LOOPBACK_HOST =
            Pattern.compile("(?:localhost\\.?|127(?:\\.\\d{1,3}){3}|\\[::1])(:\\d{1,5})?", Pattern.CASE_INSENSITIVE);
    private static final Pattern BEARER = Pattern.compile("Bearer +(\\S+) *", Pattern.CASE_INSENSITIVE);

    private final @Nullable Token token;
    private final @Nullable Token metricsToken;

    public AccessRules(@Nullable Token token, @Nullable Token metricsToken, @Nullable InetAddress address) {
        this.token = token;
        this.metricsToken = metricsToken;
        if (token == null && (address == null || !address.isLoopbackAddress())) {
            throw Problem.invalid(
                    "server.address is %s, which other machines can reach, so boltmem.token must be set. Make one with"
                            + " `openssl rand -hex 32`.",
                    address == null ? "every address" : address.getHostAddress());
        }
        if (token != null && metricsToken != null && token.isSameAs(metricsToken)) {
            throw Problem.invalid("boltmem.metrics-token must differ from boltmem.token, or it would open every call.");
        }
    }

    /** Throws if the request may not go on. */
    void check(HttpServletRequest request) {
        if (token == null) {
            checkLocal(request.getHeader(HttpHeaders.HOST), request.getHeader(HttpHeaders.ORIGIN));
        } else if (!PROBES.contains(request.getRequestURI()) && !Pages.areAskedFor(request)) {
            checkToken(request);
        }
    }

    /** A web page can reach loopback too: by a request from its own origin, or by pointing its name at 127.0.0.1. */
    private static void checkLocal(@Nullable String host, @Nullable String origin) {
        Matcher own = LOOPBACK_HOST.matcher(Objects.requireNonNullElse(host, "localhost"));
        if (!own.matches()) {
            throw foreign("Host", String.valueOf(host));
        }
        if (origin != null) {
            Matcher page = LOOPBACK_HOST.matcher(origin.replaceFirst("^https?://", ""));
            if (!page.matches() || !Objects.equals(page.group(1), own.group(1))) {
                throw foreign("Origin", origin);
            }
        }
    }

    private static Problem foreign(String header, String value) {
        return Problem.of(
                Code.FORBIDDEN,
                "%s is %s. Without a token the broker answers only to localhost; set boltmem.token to allow more.",
                header,
                Text.quote(value));
    }

    private void checkToken(HttpServletRequest request) {
        Matcher bearer = BEARER.matcher(Objects.requireNonNullElse(request.getHeader(HttpHeaders.AUTHORIZATION), ""));
        if (!bearer.matches()) {
            throw Problem.of(Code.UNAUTHORIZED, "This broker needs the header \"Authorization: Bearer TOKEN\".");
        }
        if (matches(bearer.group(1), token)) {
            return;
        }
        if (!matches(bearer.group(1), metricsToken)) {
            throw Problem.of(Code.UNAUTHORIZED, "The token is not this broker's boltmem.token.");
        }
        if (!request.getRequestURI().equals(METRICS)) {
            throw Problem.of(Code.FORBIDDEN, "The metrics token is good for %s only.", METRICS);
        }
    }

    private static boolean matches(String given, @Nullable Token expected) {
        return expected != null && expected.matches(given);
    }
}
