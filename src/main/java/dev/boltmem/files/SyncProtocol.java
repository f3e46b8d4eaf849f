package dev.boltmem.files;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages of a sync, the same over REST and between brokers. docs/folders.md describes them. */
final class SyncProtocol {
    @Schema(
            name = "SyncFile",
            requiredProperties = {"path", "size"})
    record File(
            @Nullable String path,
            @Schema(minimum = "0") @Nullable Long size) {}

    @Schema(
            name = "BeginSync",
            requiredProperties = {"id", "name", "files", "pieceBytes"})
    record Begin(
            @Nullable String id,
            @Nullable String name,
            @Nullable List<File> files,

            @Schema(minimum = "65536", maximum = "67108864") @Nullable
            Long pieceBytes,

            @Nullable Boolean replace,
            @Nullable String source) {}

    @Schema(name = "SyncBegun")
    record Begun(String path, boolean isSource, List<Integer> candidates) {}

    @Schema(name = "SyncStep", requiredProperties = "action")
    record Step(
            @Schema(allowableValues = {"compare", "reserve", "write", "renew", "commit"}) @Nullable
            String action,

            @Schema(minimum = "0") @Nullable Integer file,
            @Schema(minimum = "0") @Nullable Integer piece,
            @Nullable String sum,
            @Nullable String region) {}

    @Schema(name = "SyncPiece")
    record Found(boolean inFolder, boolean staged) {
        static final Found NOWHERE = new Found(false, false);
    }

    record Call(String id, @Nullable Begin begin, @Nullable Step step) {}

    private SyncProtocol() {}
}
