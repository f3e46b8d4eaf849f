package dev.boltmem.region;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Registrar;
import dev.boltmem.memory.Registration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What the registrars say about a region, and the check of its {@code require} list. */
public final class Registrations {
    private final List<Registrar> registrars;

    public Registrations(List<Registrar> registrars) {
        this.registrars = registrars;
    }

    public Map<String, Registration> of(Range range, long size) {
        Map<String, Registration> byKind = new LinkedHashMap<>();
        registrars.forEach(registrar -> byKind.put(registrar.kind(), registrar.describe(range, size)));
        return byKind;
    }

    /** Runs before any memory is taken, so that a hopeless request makes no slab. */
    void checkPossible(List<String> required) {
        List<Registrar> named = required.stream().map(this::registrar).toList();
        named.forEach(registrar -> refuse(registrar.kind(), registrar.unavailable()));
    }

    void checkMet(List<String> required, Range range, long size) {
        required.forEach(
                kind -> refuse(kind, registrar(kind).describe(range, size).reason()));
    }

    private Registrar registrar(@Nullable String kind) {
        return registrars.stream()
                .filter(registrar -> registrar.kind().equals(kind))
                .findFirst()
                .orElseThrow(() -> Problem.invalid(
                        "require lists %s, but the registrations are: %s.",
                        Text.quote(String.valueOf(kind)),
                        registrars.stream().map(Registrar::kind).collect(Collectors.joining(", "))));
    }

    private static void refuse(String kind, @Nullable String reason) {
        if (reason != null) {
            throw Problem.of(Code.REQUIREMENT_NOT_MET, "This node cannot register memory with %s. %s", kind, reason);
        }
    }
}
