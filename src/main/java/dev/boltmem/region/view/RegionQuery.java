package dev.boltmem.region.view;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.region.Region;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Asks for one page of a node's regions.
 *
 * @param labels each is {@code KEY=VALUE}, and a region needs them all
 * @param search a part of the name in any case, or the whole id
 * @param after the {@code next} of the page before
 */
public record RegionQuery(
        List<String> labels,
        @Nullable String search,
        boolean newestFirst,
        @Nullable String after,
        long limit) {
    public RegionQuery {
        Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH);
    }

    Predicate<Region> filter() {
        List<String[]> wanted = labels.stream().map(RegionQuery::keyAndValue).toList();
        Predicate<Region> labelled = region -> wanted.stream()
                .allMatch(label -> label[1].equals(region.description().labels().get(label[0])));
        return search == null ? labelled : named(search).and(labelled);
    }

    private static String[] keyAndValue(String label) {
        String[] keyAndValue = label.split("=", 2);
        if (keyAndValue.length != 2) {
            throw Problem.invalid("label must be KEY=VALUE, as in ?label=model=llama, not %s.", Text.quote(label));
        }
        return keyAndValue;
    }

    private static Predicate<Region> named(String search) {
        String part = search.toLowerCase(Locale.ROOT);
        return region -> {
            String name = region.name();
            return region.id().equals(search)
                    || (name != null && name.toLowerCase(Locale.ROOT).contains(part));
        };
    }
}
