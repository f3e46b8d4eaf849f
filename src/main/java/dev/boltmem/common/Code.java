package dev.boltmem.common;

import java.util.Arrays;
import java.util.Locale;

/** The stable {@code code} of each error, with its HTTP status. */
public enum Code {
    INVALID_REQUEST(400),
    UNAUTHORIZED(401),
    FORBIDDEN(403),
    NOT_FOUND(404),
    REGION_NOT_FOUND(404),
    TRANSFER_NOT_FOUND(404),
    PEER_NOT_FOUND(404),
    CONNECTION_NOT_FOUND(404),
    METHOD_NOT_ALLOWED(405),
    NAME_TAKEN(409),
    REGION_SEALED(409),
    WRITE_RUNNING(409),
    CONDITION_NOT_MET(409),
    TRANSFER_CANCELLED(409),
    EARLIER_TRANSFER_FAILED(409),
    REGION_GONE(410),
    REGION_FAILED(410),
    LIMIT_EXCEEDED(413),
    OUT_OF_RANGE(416),
    REQUIREMENT_NOT_MET(422),
    INTERNAL_ERROR(500),
    PEER_UNAVAILABLE(502),
    LINK_FAILED(502),
    CHECKSUM_MISMATCH(502),
    TRANSFER_TIMEOUT(502),
    SHUTTING_DOWN(503),
    NO_ROOM(507);

    private final int status;

    Code(int status) {
        this.status = status;
    }

    public int status() {
        return status;
    }

    public String text() {
        return name().toLowerCase(Locale.ROOT);
    }

    public String title() {
        return name().charAt(0) + text().substring(1).replace('_', ' ');
    }

    /** A code from a newer peer that this version lacks counts as that peer's failure. */
    static Code of(String text) {
        return Arrays.stream(values())
                .filter(code -> code.text().equals(text))
                .findFirst()
                .orElse(PEER_UNAVAILABLE);
    }
}
