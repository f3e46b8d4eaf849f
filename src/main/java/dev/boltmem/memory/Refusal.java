package dev.boltmem.memory;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Says why a region does not fit in the capacity, what is in the way, and what would help. */
final class Refusal {
    private static final int NAMED = 3;

    private Refusal() {}

    static Problem ofLent(long length) {
        return Problem.of(
                Code.NO_ROOM,
                "No room for %s now: the cache cannot give its memory back, since entries there are being read or written."
                        + " Try again, end those holds (see GET /holds), or raise boltmem.capacity.",
                Sizes.format(length));
    }

    static Problem of(long length, Allocator.Usage usage, List<Occupant> occupants) {
        String figures = "No room for " + Sizes.format(length) + ": " + Sizes.format(usage.usedBytes())
                + " of the capacity of " + Sizes.format(usage.capacityBytes())
                + " is in use, and the largest region that fits is " + Sizes.format(usage.largestFreeBytes()) + ". ";
        if (length > usage.capacityBytes()) {
            return new Problem(Code.NO_ROOM, figures + "Raise boltmem.capacity.");
        }
        if (occupants.isEmpty()) {
            return new Problem(
                    Code.NO_ROOM,
                    figures + "Calls that are still running have the memory. Try again, or raise boltmem.capacity.");
        }
        String inTheWay = usage.usedBytes() + length <= usage.capacityBytes()
                ? "The free memory is in pieces: " + emptiestSlabs(occupants)
                : "It is taken by " + largest(occupants);
        return new Problem(Code.NO_ROOM, figures + inTheWay + ". " + remedy(occupants));
    }

    private static String emptiestSlabs(List<Occupant> occupants) {
        Map<Slab, List<Occupant>> bySlab = occupants.stream()
                .collect(Collectors.groupingBy(each -> each.range().slab(), LinkedHashMap::new, Collectors.toList()));
        return bySlab.entrySet().stream()
                .sorted(Comparator.comparingLong(
                        slab -> bytesOf(slab.getValue()) - slab.getKey().size()))
                .limit(NAMED)
                .map(slab ->
                        "a slab of " + Sizes.format(slab.getKey().size()) + " is kept by " + largest(slab.getValue()))
                .collect(Collectors.joining("; "));
    }

    private static String largest(List<Occupant> occupants) {
        List<Occupant> named = occupants.stream()
                .sorted(Comparator.comparingLong(each -> -each.range().length()))
                .limit(NAMED)
                .toList();
        String names = named.stream().map(Refusal::describe).collect(Collectors.joining(", "));
        int others = occupants.size() - named.size();
        return others == 0
                ? names
                : names + " and " + others + " more (" + Sizes.format(bytesOf(occupants) - bytesOf(named)) + ")";
    }

    private static String describe(Occupant occupant) {
        return occupant.name() + " (" + Sizes.format(occupant.range().length())
                + (occupant.heldBy() == null ? "" : ", deleted but held by " + occupant.heldBy()) + ")";
    }

    private static String remedy(List<Occupant> occupants) {
        List<String> ways = new ArrayList<>();
        if (occupants.stream().anyMatch(each -> each.heldBy() == null)) {
            ways.add("delete regions");
        }
        if (occupants.stream().anyMatch(each -> each.heldBy() != null)) {
            ways.add("end the holds on deleted ones (see GET /holds)");
        }
        return "To make room, " + String.join(", ", ways) + ", or raise boltmem.capacity.";
    }

    private static long bytesOf(List<Occupant> occupants) {
        return occupants.stream().mapToLong(each -> each.range().length()).sum();
    }
}
