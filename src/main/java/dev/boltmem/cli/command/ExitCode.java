package dev.boltmem.cli.command;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.BrokerUnreachableException;
import dev.boltmem.client.DeadlineException;
import dev.boltmem.client.ProtocolException;
import java.util.LinkedHashMap;
import java.util.Map;

/** What a script can tell from a command's end. */
public enum ExitCode {
    SUCCESS(0, "Success"),
    FAILURE(1, "Any other failure, such as a file that cannot be written"),
    USAGE(2, "Bad arguments"),
    UNREACHABLE(3, "No broker answers"),
    NOT_FOUND(4, "No such region or peer, or the region has failed"),
    CONFLICT(5, "The name is taken, the region is sealed, or a wait ran out"),
    DENIED(6, "The token is missing or wrong"),
    NO_ROOM(7, "Not enough shared memory, or disk for a sync"),
    TRANSFER_FAILED(8, "A peer, a link or a transfer failed"),
    INTERRUPTED(130, "Interrupted by Ctrl-C");

    public final int number;
    private final String meaning;

    ExitCode(int number, String meaning) {
        this.number = number;
        this.meaning = meaning;
    }

    public static ExitCode of(BoltmemException failure) {
        if (failure instanceof ApiException.TransferCancelled
                || failure instanceof ApiException.EarlierTransferFailed) {
            return TRANSFER_FAILED;
        }
        if (failure instanceof ApiException refusal) {
            return switch (refusal.status()) {
                case 400, 413, 416 -> USAGE;
                case 401, 403 -> DENIED;
                case 404, 410 -> NOT_FOUND;
                case 409 -> CONFLICT;
                case 502 -> TRANSFER_FAILED;
                case 503 -> UNREACHABLE;
                case 507 -> NO_ROOM;
                default -> FAILURE;
            };
        }
        boolean noBroker = failure instanceof BrokerUnreachableException
                || failure instanceof DeadlineException
                || failure instanceof ProtocolException;
        return noBroker ? UNREACHABLE : FAILURE;
    }

    public static Map<String, String> meanings() {
        Map<String, String> meanings = new LinkedHashMap<>();
        for (ExitCode code : values()) {
            meanings.put(Integer.toString(code.number), code.meaning);
        }
        return meanings;
    }
}
