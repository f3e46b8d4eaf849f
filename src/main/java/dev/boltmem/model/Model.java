package dev.boltmem.model;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One node's copy of a model. docs/model-layout.md describes the labels that the fields come from.
 *
 * @param state {@code whole}; {@code arriving} while it is being written; or {@code partial}, for what was left behind
 * @param regions the parts, and then the manifest if there is one
 */
public record Model(
        String name,
        String node,

        @Schema(allowableValues = {WHOLE, ARRIVING, PARTIAL})
        String state,

        long bytes,
        @Nullable String source,
        @Nullable String sourceNode,
        @Nullable String sourceVersion,
        @Nullable String commit,
        @Nullable String preparedFrom,
        @Nullable String preparedFor,
        List<Member> regions) {
    @Schema(name = "ModelRegion")
    public record Member(String name, String id, long size) {}

    public static final String WHOLE = "whole";
    static final String ARRIVING = "arriving";
    static final String PARTIAL = "partial";

    static Model of(String name, String node, String state, Map<String, String> labels, List<Member> regions) {
        return new Model(
                name,
                node,
                state,
                regions.stream().mapToLong(Member::size).sum(),
                labels.get("boltmem.source"),
                labels.get("boltmem.source-node"),
                labels.get("boltmem.source-version"),
                labels.get("boltmem.commit"),
                labels.get("boltmem.prepared-from"),
                labels.get("boltmem.prepared-for"),
                regions);
    }

    /** The name that users know it by: a copy that an engine has prepared goes by that of its original. */
    String originalName() {
        return preparedFrom == null ? name : preparedFrom;
    }
}
