package dev.boltmem.client.internal.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.boltmem.client.ApiException;
import java.net.URI;
import java.net.URISyntaxException;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Where a broker's REST API is, and how to be let in. */
public final class Endpoint {
    public final String url;
    public final @Nullable String token;
    final String host;
    final int port;
    final @Nullable SSLSocketFactory tls;
    private final String prefix;
    private final String commonHeaders;

    public Endpoint(String url, @Nullable String token, @Nullable SSLSocketFactory tls) {
        this.url = url;
        this.token = token;
        this.tls = tls;
        URI parts = parse(url);
        if (token != null && token.chars().anyMatch(next -> next < ' ' || next > '~')) {
            throw ApiException.invalid("The token may hold only printable ASCII characters, and no line break.");
        }
        // URI finds no host in a name with an underscore, which container names often have.
        String authority = parts.getRawAuthority();
        int colon = authority.lastIndexOf(':');
        boolean hasPort = colon > authority.lastIndexOf(']');
        host = (hasPort ? authority.substring(0, colon) : authority)
                .replace("[", "")
                .replace("]", "");
        port = hasPort ? portOf(authority.substring(colon + 1)) : tls != null ? 443 : 80;
        String path = parts.getRawPath();
        prefix = path.endsWith("/") ? path.substring(0, path.length() - 1) : path;
        commonHeaders =
                "Host: " + authority + "\r\n" + (token == null ? "" : "Authorization: Bearer " + token + "\r\n");
    }

    /** Each of the headers ends with CRLF. */
    byte[] head(String method, Target target, String headers, long bodyBytes) {
        String length = method.equals("GET") ? "" : "Content-Length: " + bodyBytes + "\r\n";
        return (method + " " + prefix + target.text() + " HTTP/1.1\r\n" + commonHeaders + headers + length + "\r\n")
                .getBytes(ISO_8859_1);
    }

    private static URI parse(String url) {
        try {
            URI parts = new URI(url);
            if (parts.getRawAuthority() != null
                    && ("http".equalsIgnoreCase(parts.getScheme()) || "https".equalsIgnoreCase(parts.getScheme()))) {
                if (parts.getRawAuthority().contains("@")
                        || parts.getRawQuery() != null
                        || parts.getRawFragment() != null) {
                    throw ApiException.invalid(
                            "The URL cannot have a user, a query or a fragment. Give a token separately.");
                }
                return parts;
            }
        } catch (URISyntaxException malformed) {
            // The same advice applies.
        }
        throw ApiException.invalid("The URL must look like http://127.0.0.1:7470, not \"" + url + "\".");
    }

    private static int portOf(String digits) {
        int port = digits.matches("[0-9]{1,5}") ? Integer.parseInt(digits) : 0;
        if (port < 1 || port > 65_535) {
            throw ApiException.invalid("The URL's port must be from 1 to 65535, not \"" + digits + "\".");
        }
        return port;
    }
}
