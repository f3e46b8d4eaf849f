package dev.boltmem.broadcast;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.model.LocalModels;
import dev.boltmem.model.Model.Member;
import dev.boltmem.region.Manifests;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.region.view.RegionView;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Compares a broadcast's regions with all that one node has under their names, before anything is sent there. Sending
 * first could leave that node with a mix of two models. Its delivery's thread uses it.
 */
final class NameConflicts {
    private static final long POLL_MS = 100;

    private final String node;
    private final Delivery.Job job;
    private final Cancellation cancellation;
    /** The id of each region's copy on the node, where that is known to be identical. */
    private final Map<Member, String> copies = new HashMap<>();

    NameConflicts(String node, Delivery.Job job, Cancellation cancellation) {
        this.node = node;
        this.job = job;
        this.cancellation = cancellation;
    }

    @Nullable
    String copyOf(Member region) {
        return copies.get(region);
    }

    int count() {
        return copies.size();
    }

    void delivered(Member region, String copyId) {
        copies.put(region, copyId);
    }

    /** Afterwards each region has an identical copy there, or its name is free. If it refuses, it has changed nothing. */
    void prepare() {
        Map<Member, RegionView> found = job.replace() ? lookUp() : lookUpOnceSettled();
        copies.entrySet()
                .removeIf(copy -> !found.containsKey(copy.getKey())
                        || !found.get(copy.getKey()).id().equals(copy.getValue()));
        boolean replacing = false;
        for (Map.Entry<Member, RegionView> pair : found.entrySet()) {
            String difference = replacing ? "is to be replaced" : difference(pair.getKey(), pair.getValue());
            if (difference == null) {
                copies.put(pair.getKey(), pair.getValue().id());
            } else {
                checkMayReplace(pair.getKey(), pair.getValue(), difference);
                replacing = true;
            }
        }
        if (replacing) {
            copies.clear();
        }
        checkRoom(replacing);
        if (replacing) {
            cancellation.await(
                    Futures.recover(job.models().unload(node, job.whole().name()), Code.REGION_NOT_FOUND, null));
            found.values().forEach(this::delete);
        } else if (copies.containsKey(job.whole())
                && copies.size() < job.regions().size()) {
            // It must not stand for parts that are still on their way.
            delete(Objects.requireNonNull(found.get(job.whole())));
            copies.remove(job.whole());
        }
    }

    /** Refuses if a part was deleted there since it arrived: another model's may have taken its name. */
    void checkPartsRemain() {
        Map<Member, RegionView> found = lookUp();
        for (Member part : job.parts()) {
            RegionView copy = found.get(part);
            if (copy == null || !copy.id().equals(copies.get(part))) {
                throw Problem.of(Code.REGION_GONE, "Part %s was deleted on node %s meanwhile.", part.name(), node);
            }
        }
    }

    private Map<Member, RegionView> lookUp() {
        RegionDirectory directory = job.directories().of(node);
        List<CompletableFuture<Optional<RegionView>>> answers = new ArrayList<>();
        for (Member region : job.regions()) {
            answers.add(Futures.recover(
                    Futures.attempt(() -> directory.get(RegionDirectory.Lookup.plain(region.name())))
                            .thenApply(Optional::of),
                    Code.REGION_NOT_FOUND,
                    Optional.empty()));
        }
        Map<Member, RegionView> found = new LinkedHashMap<>();
        for (int i = 0; i < answers.size(); i++) {
            Member region = job.regions().get(i);
            cancellation.await(answers.get(i)).ifPresent(namesake -> found.put(region, namesake));
        }
        return found;
    }

    /** Another push, or a load, may be bringing the same model. It gets the job's timeout for each region. */
    private Map<Member, RegionView> lookUpOnceSettled() {
        long sealedBefore = 0;
        for (long waitedMs = 0; ; waitedMs += POLL_MS) {
            Map<Member, RegionView> found = lookUp();
            long sealed = found.values().stream().filter(RegionView::sealed).count();
            waitedMs = sealed > sealedBefore ? 0 : waitedMs;
            sealedBefore = Math.max(sealed, sealedBefore);
            if (!isArriving(found) || waitedMs >= job.timeoutMs()) {
                return found;
            }
            cancellation.pause(POLL_MS);
        }
    }

    private boolean isArriving(Map<Member, RegionView> found) {
        boolean hasAllParts = !job.parts().isEmpty() && found.keySet().containsAll(job.parts());
        return found.values().stream()
                .filter(namesake -> namesake.failure() == null && (hasAllParts || isOurPart(namesake)))
                .anyMatch(namesake ->
                        !namesake.sealed() || (namesake.owner() != null && !found.containsKey(job.whole())));
    }

    private boolean isOurPart(RegionView namesake) {
        return job.whole().name().equals(namesake.labels().get(Manifests.PART_OF));
    }

    private @Nullable String difference(Member region, RegionView namesake) {
        if (namesake.failure() != null || !namesake.sealed()) {
            return namesake.failure() == null ? "is not sealed" : "has failed";
        }
        if (namesake.size() != region.size()) {
            return "has " + namesake.size() + " bytes, not " + region.size();
        }
        if (copies.containsKey(region)) {
            return null;
        }
        CompletableFuture<RegionView> ours = checksumOf(job.root().node, region.id());
        String theirs = cancellation.await(checksumOf(node, namesake.id())).checksum();
        return Objects.equals(theirs, cancellation.await(ours).checksum())
                ? null
                : "has other content (" + theirs + ")";
    }

    private CompletableFuture<RegionView> checksumOf(String owner, String id) {
        return job.directories().of(owner).get(new RegionDirectory.Lookup(id, null, true, true, Limits.WAIT_MS));
    }

    /** Replacing a model is no licence to delete what belongs to something else. */
    private void checkMayReplace(Member region, RegionView namesake, String difference) {
        boolean foreign =
                region.equals(job.whole()) ? namesake.labels().containsKey(Manifests.PART_OF) : !isOurPart(namesake);
        if (foreign || !job.replace()) {
            throw Problem.of(
                    Code.NAME_TAKEN,
                    "Node %s has a region named %s that %s. %s",
                    node,
                    region.name(),
                    difference,
                    foreign
                            ? "It is not " + job.whole().name() + "'s, so delete it there, or use another name."
                            : "Use --replace to put this " + job.whole().name() + " in the place of that one.");
        }
    }

    private void checkRoom(boolean replacing) {
        List<Long> missing = job.regions().stream()
                .filter(region -> !copies.containsKey(region))
                .map(Member::size)
                .toList();
        if (!job.parts().isEmpty() && !missing.isEmpty()) {
            String name = job.whole().name();
            LocalModels.Room room = cancellation.await(job.models()
                    .room(node, new LocalModels.Need(name, missing, replacing ? List.of(name) : List.of())));
            if (!room.fits()) {
                throw new Problem(Code.NO_ROOM, String.valueOf(room.advice()));
            }
        }
    }

    private void delete(RegionView namesake) {
        cancellation.await(Futures.recover(
                Futures.attempt(() -> job.directories().of(node).delete(namesake.id())), Code.REGION_NOT_FOUND, null));
    }
}
