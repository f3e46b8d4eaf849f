package dev.boltmem.region.view;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.memory.Range;
import dev.boltmem.region.Region;
import dev.boltmem.region.Registrations;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds what users see of a region. Registrations are read each time, as keys change when a link restarts. */
public final class RegionViews {
    private final NodeIdentity node;
    private final String socket;
    private final Registrations registrations;

    public RegionViews(NodeIdentity node, Path socket, Registrations registrations) {
        this.node = node;
        this.socket = socket.toString();
        this.registrations = registrations;
    }

    public RegionView of(Region region) {
        Range range = region.range();
        Map<String, @Nullable Object> registered = new LinkedHashMap<>();
        Map<String, String> unavailable = new LinkedHashMap<>();
        registrations.of(range, region.size()).forEach((kind, registration) -> {
            registered.put(kind, registration.details());
            if (registration.reason() != null) {
                unavailable.put(kind, registration.reason());
            }
        });
        Region.Status status = region.status();
        Region.Expiry expiry = region.expiry();
        return new RegionView(
                region.id(),
                region.name(),
                node.name(),
                region.size(),
                status.sealed(),
                status.signal(),
                region.description().dtype(),
                region.description().shape(),
                region.description().labels(),
                expiry == null ? null : expiry.shownAs(),
                region.owner(),
                status.failure(),
                region.checksum(),
                new RegionView.Handle(socket, range.slab().id(), range.offset()),
                registered,
                unavailable);
    }
}
