package dev.boltmem.client;

/** A refusal, with a subclass for each {@code code}. A code that this version lacks is thrown as this class itself. */
public class ApiException extends BoltmemException {
    private static final long serialVersionUID = -8360238843861949290L;

    private final JsonObject problem;

    private ApiException(JsonObject problem) {
        super(problem.text("detail"));
        this.problem = problem;
    }

    public String code() {
        return problem.text("code");
    }

    public int status() {
        return (int) problem.number("status");
    }

    public String detail() {
        return problem.text("detail");
    }

    /** The RFC 9457 document. That of a failed transfer or broadcast has it as a member of that name. */
    public JsonObject problem() {
        return problem;
    }

    /** For what the client refuses by itself, as the broker would. */
    public static ApiException of(String code, int status, String detail) {
        return of(JsonObject.EMPTY.with("status", status).with("code", code).with("detail", detail));
    }

    public static ApiException invalid(String detail) {
        return of("invalid_request", 400, detail);
    }

    public static ApiException of(JsonObject problem) {
        return switch (problem.text("code")) {
            case "invalid_request" -> new InvalidRequest(problem);
            case "unauthorized" -> new Unauthorized(problem);
            case "forbidden" -> new Forbidden(problem);
            case "not_found" -> new NotFound(problem);
            case "region_not_found" -> new RegionNotFound(problem);
            case "transfer_not_found" -> new TransferNotFound(problem);
            case "peer_not_found" -> new PeerNotFound(problem);
            case "connection_not_found" -> new ConnectionNotFound(problem);
            case "method_not_allowed" -> new MethodNotAllowed(problem);
            case "name_taken" -> new NameTaken(problem);
            case "region_sealed" -> new RegionSealed(problem);
            case "write_running" -> new WriteRunning(problem);
            case "condition_not_met" -> new ConditionNotMet(problem);
            case "transfer_cancelled" -> new TransferCancelled(problem);
            case "earlier_transfer_failed" -> new EarlierTransferFailed(problem);
            case "region_gone" -> new RegionGone(problem);
            case "region_failed" -> new RegionFailed(problem);
            case "limit_exceeded" -> new LimitExceeded(problem);
            case "out_of_range" -> new OutOfRange(problem);
            case "requirement_not_met" -> new RequirementNotMet(problem);
            case "internal_error" -> new InternalFailure(problem);
            case "peer_unavailable" -> new PeerUnavailable(problem);
            case "link_failed" -> new LinkFailed(problem);
            case "checksum_mismatch" -> new ChecksumMismatch(problem);
            case "transfer_timeout" -> new TransferTimeout(problem);
            case "shutting_down" -> new ShuttingDown(problem);
            case "no_room" -> new NoRoom(problem);
            default -> new ApiException(problem);
        };
    }

    public static final class InvalidRequest extends ApiException {
        private InvalidRequest(JsonObject problem) {
            super(problem);
        }
    }

    public static final class Unauthorized extends ApiException {
        private Unauthorized(JsonObject problem) {
            super(problem);
        }
    }

    public static final class Forbidden extends ApiException {
        private Forbidden(JsonObject problem) {
            super(problem);
        }
    }

    public static class NotFound extends ApiException {
        private NotFound(JsonObject problem) {
            super(problem);
        }
    }

    public static final class RegionNotFound extends NotFound {
        private RegionNotFound(JsonObject problem) {
            super(problem);
        }
    }

    public static final class TransferNotFound extends NotFound {
        private TransferNotFound(JsonObject problem) {
            super(problem);
        }
    }

    public static final class PeerNotFound extends NotFound {
        private PeerNotFound(JsonObject problem) {
            super(problem);
        }
    }

    public static final class ConnectionNotFound extends NotFound {
        private ConnectionNotFound(JsonObject problem) {
            super(problem);
        }
    }

    public static final class MethodNotAllowed extends ApiException {
        private MethodNotAllowed(JsonObject problem) {
            super(problem);
        }
    }

    public static final class NameTaken extends ApiException {
        private NameTaken(JsonObject problem) {
            super(problem);
        }
    }

    public static final class RegionSealed extends ApiException {
        private RegionSealed(JsonObject problem) {
            super(problem);
        }
    }

    public static final class WriteRunning extends ApiException {
        private WriteRunning(JsonObject problem) {
            super(problem);
        }
    }

    public static final class ConditionNotMet extends ApiException {
        private ConditionNotMet(JsonObject problem) {
            super(problem);
        }
    }

    public static final class TransferCancelled extends ApiException {
        private TransferCancelled(JsonObject problem) {
            super(problem);
        }
    }

    public static final class EarlierTransferFailed extends ApiException {
        private EarlierTransferFailed(JsonObject problem) {
            super(problem);
        }
    }

    public static final class RegionGone extends ApiException {
        private RegionGone(JsonObject problem) {
            super(problem);
        }
    }

    public static final class RegionFailed extends ApiException {
        private RegionFailed(JsonObject problem) {
            super(problem);
        }
    }

    public static final class LimitExceeded extends ApiException {
        private LimitExceeded(JsonObject problem) {
            super(problem);
        }
    }

    public static final class OutOfRange extends ApiException {
        private OutOfRange(JsonObject problem) {
            super(problem);
        }
    }

    public static final class RequirementNotMet extends ApiException {
        private RequirementNotMet(JsonObject problem) {
            super(problem);
        }
    }

    public static final class InternalFailure extends ApiException {
        private InternalFailure(JsonObject problem) {
            super(problem);
        }
    }

    public static final class PeerUnavailable extends ApiException {
        private PeerUnavailable(JsonObject problem) {
            super(problem);
        }
    }

    public static final class LinkFailed extends ApiException {
        private LinkFailed(JsonObject problem) {
            super(problem);
        }
    }

    public static final class ChecksumMismatch extends ApiException {
        private ChecksumMismatch(JsonObject problem) {
            super(problem);
        }
    }

    public static final class TransferTimeout extends ApiException {
        private TransferTimeout(JsonObject problem) {
            super(problem);
        }
    }

    public static final class ShuttingDown extends ApiException {
        private ShuttingDown(JsonObject problem) {
            super(problem);
        }
    }

    public static final class NoRoom extends ApiException {
        private NoRoom(JsonObject problem) {
            super(problem);
        }
    }
}
