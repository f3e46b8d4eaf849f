package dev.boltmem.common;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes byte counts. Units are powers of 1024 however they are spelled, as in Spring. */
public final class Sizes {
    public static final long KIB = 1L << 10;
    public static final long MIB = 1L << 20;
    public static final long GIB = 1L << 30;

    private static final String PREFIXES = "KMGTP";
    private static final Pattern SIZE = Pattern.compile(
            "[\\s\\h]*(-?\\d{1,30}(?:\\.\\d{1,30})?)[\\s\\h]*(?:([KMGTP])I?)?B?[\\s\\h]*", Pattern.CASE_INSENSITIVE);

    private Sizes() {}

    /** Reads a positive number of bytes from a JSON number, or from text such as {@code 1.5GiB}. */
    public static long parse(String field, Object value) {
        BigDecimal bytes = value instanceof Number ? new BigDecimal(value.toString()) : parseText(field, value);
        if (bytes.compareTo(BigDecimal.ONE) < 0) {
            throw Problem.invalid("%s must be at least 1 byte, not %s.", field, value);
        }
        if (bytes.compareTo(BigDecimal.valueOf(1L << 62)) > 0) {
            throw Problem.invalid("%s is %s, which is more than any machine holds.", field, value);
        }
        if (bytes.stripTrailingZeros().scale() > 0) {
            throw Problem.invalid("%s is %s, which is not a whole number of bytes.", field, value);
        }
        return bytes.longValueExact();
    }

    private static BigDecimal parseText(String field, Object value) {
        Matcher size = SIZE.matcher(value instanceof String text ? text : "");
        if (!size.matches()) {
            throw Problem.invalid(
                    "%s must be a number of bytes or text such as \"64MiB\" or \"1.5GB\", not %s.",
                    field, Text.quote(value.toString()));
        }
        String prefix = size.group(2);
        int power = prefix == null ? 0 : PREFIXES.indexOf(prefix.toUpperCase(Locale.ROOT)) + 1;
        return new BigDecimal(size.group(1)).multiply(BigDecimal.valueOf(1L << (10 * power)));
    }

    public static String format(long bytes) {
        if (bytes < KIB) {
            return bytes + " bytes";
        }
        int power = Math.min(PREFIXES.length(), (63 - Long.numberOfLeadingZeros(bytes)) / 10);
        long unit = 1L << (10 * power);
        String amount =
                bytes % unit == 0 ? "" + bytes / unit : String.format(Locale.ROOT, "%.2f", (double) bytes / unit);
        return amount + " " + PREFIXES.charAt(power - 1) + "iB";
    }

    public static long roundUp(long bytes, long powerOfTwo) {
        return (bytes + powerOfTwo - 1) & -powerOfTwo;
    }
}
