package dev.boltmem.region;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The checked form of a request for a region. */
public record NewRegion(
        @Nullable String name,
        Description description,
        @Nullable Long ttlSeconds,
        List<String> require,
        boolean remoteAccess,
        boolean zeroed,
        @Nullable Owner owner) {

    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9._:-]{1,200}");

    public NewRegion {
        if (name != null) {
            checkName(name);
        }
        if (ttlSeconds != null) {
            checkTtl(ttlSeconds);
        }
    }

    /** A zeroed region with no owner and no requirements. */
    public static NewRegion plain(@Nullable String name, Description description, @Nullable Long ttlSeconds) {
        return new NewRegion(name, description, ttlSeconds, List.of(), false, true, null);
    }

    public static boolean isId(String ref) {
        return ref.startsWith("r_");
    }

    public static void checkName(String name) {
        if (!NAME.matcher(name).matches() || isId(name)) {
            throw Problem.invalid(
                    "%s is not a valid name: use 1 to 200 letters, digits and ._:- and do not start with r_.",
                    Text.quote(name));
        }
        if (name.equals(".") || name.equals("..")) {
            throw Problem.invalid("%s cannot be a name, because no URL could reach it.", Text.quote(name));
        }
    }

    public static long checkTtl(long ttlSeconds) {
        return Limits.checkBetween("ttlSeconds", ttlSeconds, 1, Limits.TTL_SECONDS);
    }
}
