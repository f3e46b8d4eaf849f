package dev.boltmem.region;

import dev.boltmem.common.Futures;
import dev.boltmem.common.HangUp;
import dev.boltmem.common.Limits;
import dev.boltmem.common.MappedList;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/regions")
class RegionController {
    record RegionPage(List<RegionView> regions, @Nullable String next) {}

    record FailRequest(@Nullable String reason) {}

    record SignalRequest(@Nullable Long value) {}

    record RenewRequest(@Nullable Long ttlSeconds) {}

    private final Regions regions;
    private final RegionViews views;
    private final RegionDirectory.ByNode directories;

    RegionController(Regions regions, RegionViews views, RegionDirectory.ByNode directories) {
        this.regions = regions;
        this.views = views;
        this.directories = directories;
    }

    @PostMapping
    @ResponseStatus(HttpStatus.CREATED)
    ResponseEntity<RegionView> create(@RequestBody CreateRequest request) {
        try (Hold hold = regions.create(request.checked(true, null), Holder.http("create"))) {
            return ResponseEntity.created(URI.create("/regions/" + hold.region().id()))
                    .body(views.of(hold.region()));
        }
    }

    @GetMapping
    RegionPage list(
            @RequestParam(required = false) @Nullable List<String> label,
            @RequestParam(defaultValue = "1000") long limit,
            @RequestParam(required = false) @Nullable String after,
            HttpServletRequest request) {
        Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH);
        Predicate<Region> filter = region -> true;
        // Spring's list is split at commas, which a label's value may contain.
        for (String selector : label == null ? new String[0] : request.getParameterValues("label")) {
            filter = filter.and(hasLabel(selector));
        }
        Regions.Page page = regions.list(filter, after == null || after.isEmpty() ? null : after, (int) limit);
        return new RegionPage(new MappedList<>(page.regions(), views::of), page.next());
    }

    private static Predicate<Region> hasLabel(String selector) {
        String[] keyAndValue = selector.split("=", 2);
        if (keyAndValue.length != 2) {
            throw Problem.invalid("label must be KEY=VALUE, as in ?label=model=llama, not %s.", Text.quote(selector));
        }
        return region -> keyAndValue[1].equals(region.description().labels().get(keyAndValue[0]));
    }

    @GetMapping("/{ref}")
    Object get(
            @PathVariable String ref,
            @RequestParam(required = false) @Nullable Long signal,
            @RequestParam(required = false) @Nullable Boolean sealed,
            @RequestParam(required = false) @Nullable Boolean checksum,
            @RequestParam(required = false) @Nullable Long waitMs,
            @RequestParam(required = false) @Nullable String node,
            HttpServletRequest http) {
        CompletableFuture<RegionView> answer =
                directories.of(node).get(new RegionDirectory.Lookup(ref, signal, sealed, checksum, waitMs));
        return Futures.reply(answer.isDone() ? answer : HangUp.watch(http).ending(answer));
    }

    @DeleteMapping("/{ref}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void delete(@PathVariable String ref, @RequestParam(required = false) @Nullable String node) {
        Regions.awaitKeys(directories.of(node).delete(ref));
    }

    @PostMapping("/{ref}/seal")
    RegionView seal(@PathVariable String ref) {
        return change(ref, region -> Regions.awaitKeys(regions.seal(region, 0)));
    }

    @PostMapping("/{ref}/fail")
    RegionView fail(@PathVariable String ref, @RequestBody FailRequest request) {
        String reason = Problem.required("reason", request.reason());
        Limits.checkBetween("The length of reason", reason.length(), 1, Limits.REASON_LENGTH);
        return change(ref, region -> region.fail(reason));
    }

    @PostMapping("/{ref}/signal")
    RegionView signal(@PathVariable String ref, @RequestBody SignalRequest request) {
        long value = Limits.checkBetween("value", Problem.required("value", request.value()), 0, Long.MAX_VALUE);
        return change(ref, region -> region.raiseSignal(value));
    }

    @PostMapping("/{ref}/renew")
    RegionView renew(@PathVariable String ref, @RequestBody RenewRequest request) {
        long ttlSeconds = Problem.required("ttlSeconds", request.ttlSeconds());
        return change(ref, region -> regions.renew(region, ttlSeconds));
    }

    private RegionView change(String ref, Consumer<Region> change) {
        Region region = regions.get(ref);
        change.accept(region);
        return views.of(region);
    }
}
