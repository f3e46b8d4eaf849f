package dev.boltmem.app;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the requests that stay open without a thread, as each has its buffers on the heap. No one kind can take every
 * place, and calls that are answered at once need none.
 */
final class OpenRequests {
    enum Kind {
        REGION_WAIT("calls are waiting for regions", 1),
        TRANSFER_WAIT("calls are waiting for transfers", 1),
        SLOW_JSON("JSON bodies are arriving", 1),
        UPLOAD("uploads are running", 1),
        // Tomcat keeps the chunk that a slow reader has not taken.
        DOWNLOAD("downloads are running", 3);

        final String doing;
        final int places;

        Kind(String doing, int places) {
            this.doing = doing;
            this.places = places;
        }
    }

    private final int[] placesByKind = new int[Kind.values().length];
    private int placesInAll;

    /** Null for a call that needs no place. A cancel is one, as it must work when all are taken. */
    static @Nullable Kind kindOf(HttpServletRequest request) {
        String path = request.getServletPath();
        String method = request.getMethod();
        boolean waits = request.getParameter("waitMs") != null;
        if (path.startsWith("/transfers") || path.startsWith("/broadcasts")) {
            return waits || method.equals("POST") ? Kind.TRANSFER_WAIT : null;
        }
        if (!path.startsWith("/regions/")) {
            return null;
        }
        if (path.indexOf("/data", "/regions/".length()) > 0) {
            return method.equals("PUT") ? Kind.UPLOAD : method.equals("GET") ? Kind.DOWNLOAD : null;
        }
        return method.equals("GET") && (waits || request.getParameter("node") != null) ? Kind.REGION_WAIT : null;
    }

    /** Refuses with 413. */
    @SuppressWarnings("EnumOrdinal")
    synchronized void enter(Kind kind) {
        if (placesByKind[kind.ordinal()] + kind.places > Limits.OPEN_REQUESTS_OF_A_KIND) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "%d %s, which is the limit. Try again later, or %s.",
                    placesByKind[kind.ordinal()] / kind.places,
                    kind.doing,
                    Limits.MORE_HEAP);
        }
        if (placesInAll + kind.places > Limits.OPEN_REQUESTS) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "Waits, uploads and downloads take all %d places for open requests. Try again later, or %s.",
                    Limits.OPEN_REQUESTS,
                    Limits.MORE_HEAP);
        }
        placesByKind[kind.ordinal()] += kind.places;
        placesInAll += kind.places;
    }

    /** Call as the request's thread leaves it. The place is kept for as long as the request stays open. */
    void leaveWhenOver(Kind kind, HttpServletRequest request) {
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(new WhenComplete(() -> leave(kind)));
        } else {
            leave(kind);
        }
    }

    @SuppressWarnings("EnumOrdinal")
    synchronized void leave(Kind kind) {
        placesByKind[kind.ordinal()] -= kind.places;
        placesInAll -= kind.places;
    }

    synchronized int placesTaken() {
        return placesInAll;
    }
}
