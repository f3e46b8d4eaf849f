package dev.boltmem.rdma.process;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** GIDs, which are 16 bytes, as hex digits and as the IPv4 addresses that most of them mirror. */
public final class Gids {
    private static final String IPV4_PREFIX = "00000000000000000000ffff";
    private static final String OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    // Only what is surely a literal, so that InetAddress never asks DNS.
    private static final Pattern LITERAL =
            Pattern.compile(OCTET + "(?:\\." + OCTET + "){3}|[0-9a-fA-F]{0,4}:[0-9a-fA-F:.]{1,44}");

    private Gids() {}

    /** Reads a user's GID, written as an IPv6 or IPv4 address. */
    public static String parse(String text) {
        try {
            if (LITERAL.matcher(text).matches()) {
                String hex =
                        HexFormat.of().formatHex(InetAddress.getByName(text).getAddress());
                return hex.length() == 8 ? IPV4_PREFIX + hex : hex;
            }
        } catch (UnknownHostException malformed) {
            // Refused below.
        }
        throw Problem.invalid("gid must be written as an address, such as ::ffff:10.0.0.2, not %s.", Text.quote(text));
    }

    /** In eight groups of four digits, as rdma-core prints it. */
    public static String format(String hex) {
        return String.join(":", hex.split("(?<=\\G.{4})", 8));
    }

    public static boolean isIpv4(String hex) {
        return hex.startsWith(IPV4_PREFIX);
    }

    /** An IPv4-mapped GID gives an IPv4 address. */
    public static InetAddress toAddress(String hex) {
        try {
            return InetAddress.getByAddress(HexFormat.of().parseHex(hex));
        } catch (UnknownHostException wrongLength) {
            throw new IllegalArgumentException("not a GID: " + hex, wrongLength);
        }
    }
}
