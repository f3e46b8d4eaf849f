package dev.boltmem.region.http;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.region.CreateRequest;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.NewRegion;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.region.view.RegionPage;
import dev.boltmem.region.view.RegionQuery;
import dev.boltmem.region.view.RegionView;
import dev.boltmem.region.view.RegionViews;
import dev.boltmem.web.BlockingCalls;
import dev.boltmem.web.HangUp;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.headers.Header;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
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
    @Schema(name = "Fail", requiredProperties = "reason")
    record FailRequest(
            @Schema(minLength = 1, maxLength = Limits.REASON_LENGTH) @Nullable
            String reason) {}

    @Schema(name = "Signal", requiredProperties = "value")
    record SignalRequest(@Schema(minimum = "0") @Nullable Long value) {}

    @Schema(name = "Renew", requiredProperties = "ttlSeconds")
    record RenewRequest(@Schema(minimum = "1") @Nullable Long ttlSeconds) {}

    private final Regions regions;
    private final RegionViews views;
    private final RegionDirectory.ByNode directories;
    private final Timers timers;
    private final BlockingCalls creates = new BlockingCalls("http-create");

    RegionController(Regions regions, RegionViews views, RegionDirectory.ByNode directories, Timers timers) {
        this.timers = timers;
        this.regions = regions;
        this.views = views;
        this.directories = directories;
    }

    @PostMapping
    @ResponseStatus(HttpStatus.CREATED)
    @ApiResponse(responseCode = "201", headers = @Header(name = "Location", schema = @Schema(type = "string")))
    @Replies(type = RegionView.class, errors = "name_taken requirement_not_met no_room")
    Object createRegion(@RequestBody CreateRequest request) {
        NewRegion checked = request.checked(true, null);
        return creates.run(() -> create(checked));
    }

    private ResponseEntity<RegionView> create(NewRegion request) {
        try (Hold hold = regions.create(request, Holder.http("create"))) {
            return ResponseEntity.created(URI.create("/regions/" + hold.region().id()))
                    .body(views.of(hold.region()));
        }
    }

    @GetMapping
    @Replies(type = RegionPage.class, errors = "peer_not_found requirement_not_met peer_unavailable")
    Object listRegions(
            @RequestParam(required = false) @Nullable List<String> label,
            @RequestParam(defaultValue = "1000") long limit,
            @RequestParam(required = false) @Nullable String after,
            @RequestParam(required = false) @Nullable String search,
            @RequestParam(defaultValue = "oldest")
                    @Schema(
                            allowableValues = {"oldest", "newest"},
                            defaultValue = "oldest")
                    String order,
            @RequestParam(required = false) @Nullable String node,
            HttpServletRequest request) {
        if (!order.equals("oldest") && !order.equals("newest")) {
            throw Problem.invalid("order must be oldest or newest, not %s.", Text.quote(order));
        }
        // Spring's list is split at commas, which a label's value may contain.
        List<String> labels = label == null ? List.of() : List.of(request.getParameterValues("label"));
        RegionQuery query = new RegionQuery(
                labels, search, order.equals("newest"), after == null || after.isEmpty() ? null : after, limit);
        return Futures.reply(directories.of(node).list(query));
    }

    @GetMapping("/{ref}")
    @Replies(
            type = RegionView.class,
            errors = "region_not_found peer_not_found condition_not_met region_gone region_failed peer_unavailable")
    Object getRegion(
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
    @ApiResponse(responseCode = "204", description = "It is deleted.", content = @Content)
    @Replies(errors = "region_not_found peer_not_found peer_unavailable")
    Object deleteRegion(@PathVariable String ref, @RequestParam(required = false) @Nullable String node) {
        return Futures.reply(Regions.inTime(directories.of(node).delete(ref), timers)
                .thenApply(deleted -> ResponseEntity.noContent().build()));
    }

    @PostMapping("/{ref}/seal")
    @Replies(type = RegionView.class, errors = "region_not_found write_running region_gone region_failed")
    Object sealRegion(@PathVariable String ref) {
        Region region = regions.get(ref);
        return Futures.reply(Regions.inTime(regions.seal(region), timers).thenApply(done -> views.of(region)));
    }

    @PostMapping("/{ref}/fail")
    @Replies(errors = "region_not_found region_gone")
    RegionView failRegion(@PathVariable String ref, @RequestBody FailRequest request) {
        String reason = Problem.required("reason", request.reason());
        Limits.checkBetween("The length of reason", Text.characters(reason), 1, Limits.REASON_LENGTH);
        return change(ref, region -> region.fail(reason));
    }

    @PostMapping("/{ref}/signal")
    @Replies(errors = "region_not_found region_gone region_failed")
    RegionView signalRegion(@PathVariable String ref, @RequestBody SignalRequest request) {
        long value = Limits.checkBetween("value", Problem.required("value", request.value()), 0, Long.MAX_VALUE);
        return change(ref, region -> region.raiseSignal(value));
    }

    @PostMapping("/{ref}/renew")
    @Replies(errors = "region_not_found region_gone")
    RegionView renewRegion(@PathVariable String ref, @RequestBody RenewRequest request) {
        long ttlSeconds = Problem.required("ttlSeconds", request.ttlSeconds());
        return change(ref, region -> regions.renew(region, ttlSeconds));
    }

    private RegionView change(String ref, Consumer<Region> change) {
        Region region = regions.get(ref);
        change.accept(region);
        return views.of(region);
    }
}
