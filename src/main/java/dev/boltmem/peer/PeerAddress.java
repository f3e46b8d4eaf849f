package dev.boltmem.peer;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a peer port is. */
public record PeerAddress(String host, int port) {
    private static final int DEFAULT_PORT = 7471;
    private static final Pattern HOST_AND_PORT =
            Pattern.compile("(?:\\[([^\\]\\s]+)]|([^:\\[\\]/\\s]+))(?::(\\d{1,5}))?");

    public static PeerAddress parse(String key, String text) {
        Matcher parts = HOST_AND_PORT.matcher(text.strip());
        int port = !parts.matches() ? 0 : parts.group(3) == null ? DEFAULT_PORT : Integer.parseInt(parts.group(3));
        if (port < 1 || port > 65_535) {
            throw Problem.invalid(
                    "%s has %s, which is not HOST:PORT. Write studio-2:7471, or [fd00::2]:7471 for IPv6.",
                    key, Text.quote(text));
        }
        return new PeerAddress(parts.group(1) != null ? parts.group(1) : parts.group(2), port);
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
