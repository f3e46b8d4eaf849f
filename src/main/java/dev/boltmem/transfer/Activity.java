package dev.boltmem.transfer;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/**
 * A bounded look at the transfers that one node accepted, but for the chunks of its broadcasts.
 *
 * @param running how many are running or queued, listed or not
 * @param latest the oldest of those, then the newest that failed, and then the newest of the rest
 */
@Schema(name = "TransferActivity")
public record Activity(int running, List<TransferView> latest) {
    /** Of each of the three kinds. */
    static final int LIST_LENGTH = 25;
}
