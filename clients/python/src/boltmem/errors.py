"""The client's errors: one class for each `code` of the broker, and a few of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class BoltmemError(Exception):
    """The base of every error here."""

    def __str__(self) -> str:
        """Spells out control characters: other users write failure reasons, and tracebacks reach terminals."""
        return "".join(char if char.isprintable() else f"\\u{ord(char):04x}" for char in super().__str__())


class BrokerUnreachableError(BoltmemError, ConnectionError):
    """The broker cannot be reached, or the connection broke during a call."""


class BrokerGoneError(BrokerUnreachableError):
    """The broker has stopped or restarted. Views stay valid. Connect again, or use `reconnect=True`."""


class DeadlineError(BoltmemError, TimeoutError):
    """The client stopped waiting. What it waited for may still happen."""


class ProtocolError(BoltmemError):
    """The answer is not one that a broker gives."""


class ClosedError(BoltmemError):
    """The region or the broker object has been closed."""


class ForkedError(BoltmemError):
    """The object belongs to the process that this one was forked from."""


class CannotShareError(BoltmemError):
    """The view would need a copy. Pass `copy=True` to allow one."""


class NotLocalError(CannotShareError):
    """The broker's memory is out of this process's reach, so only HTTP works."""


class InvalidWeightsError(BoltmemError, ValueError):
    """The files, or the regions, are not a whole model in a format that this client reads."""


class EngineError(BoltmemError):
    """The installed version of an inference engine is not one that its adapter can work with."""


class ApiError(BoltmemError):
    """A refusal. One with a `code` that this version lacks is raised as this class itself."""

    code = "unknown"
    status = 0
    transfer: Mapping[str, Any] | None = None
    """The JSON of the transfer that failed, if one did."""
    broadcast: Mapping[str, Any] | None = None
    """The JSON of the broadcast that failed, if one did."""

    @property
    def detail(self) -> str:
        return str(self)


class InvalidRequestError(ApiError, ValueError):
    """Bad input, whether the broker or the client found it."""

    code, status = "invalid_request", 400


class UnauthorizedError(ApiError):
    """The token is missing or wrong."""

    code, status = "unauthorized", 401


class ForbiddenError(ApiError):
    """This caller may not do that."""

    code, status = "forbidden", 403


class NotFoundError(ApiError):
    """There is no such thing."""

    code, status = "not_found", 404


class RegionNotFoundError(NotFoundError):
    """The region was never made, or has expired or been deleted."""

    code, status = "region_not_found", 404


class TransferNotFoundError(NotFoundError):
    """The transfer is unknown, or has left the history."""

    code, status = "transfer_not_found", 404


class PeerNotFoundError(NotFoundError):
    """No peer has that name."""

    code, status = "peer_not_found", 404


class ConnectionNotFoundError(NotFoundError):
    """The queue pair connection is unknown or has expired."""

    code, status = "connection_not_found", 404


class MethodNotAllowedError(ApiError):
    """The path does not take that method."""

    code, status = "method_not_allowed", 405


class NameTakenError(ApiError):
    """Another region has that name."""

    code, status = "name_taken", 409


class RegionSealedError(ApiError):
    """The region is read-only."""

    code, status = "region_sealed", 409


class WriteRunningError(ApiError):
    """The region cannot be sealed while a write runs."""

    code, status = "write_running", 409


class ConditionNotMetError(ApiError):
    """The wait ended before the signal, the seal or the checksum came."""

    code, status = "condition_not_met", 409


class TransferCancelledError(ApiError):
    """The transfer was cancelled."""

    code, status = "transfer_cancelled", 409


class EarlierTransferFailedError(ApiError):
    """A transfer ahead of this one, to the same destination, failed."""

    code, status = "earlier_transfer_failed", 409


class RegionGoneError(ApiError):
    """The region expired or was deleted meanwhile."""

    code, status = "region_gone", 410


class RegionFailedError(ApiError):
    """The region is marked failed."""

    code, status = "region_failed", 410


class LimitExceededError(ApiError):
    """The request is past a stated limit."""

    code, status = "limit_exceeded", 413


class OutOfRangeError(ApiError, ValueError):
    """The bytes lie outside the region."""

    code, status = "out_of_range", 416


class RequirementNotMetError(ApiError):
    """This node lacks a registration or a device that the call needs."""

    code, status = "requirement_not_met", 422


class InternalError(ApiError):
    """A bug in the broker. Its log has the details."""

    code, status = "internal_error", 500


class PeerUnavailableError(ApiError):
    """The peer is down."""

    code, status = "peer_unavailable", 502


class LinkFailedError(ApiError):
    """The link to the peer failed."""

    code, status = "link_failed", 502


class ChecksumMismatchError(ApiError):
    """Bytes arrived damaged."""

    code, status = "checksum_mismatch", 502


class TransferTimeoutError(ApiError):
    """The transfer made no progress for too long."""

    code, status = "transfer_timeout", 502


class ShuttingDownError(ApiError):
    """The broker is stopping."""

    code, status = "shutting_down", 503


class NoRoomError(ApiError):
    """There is not enough shared memory."""

    code, status = "no_room", 507


_BY_CODE = {
    kind.code: kind for kind in list(globals().values()) if isinstance(kind, type) and issubclass(kind, ApiError)
}


def from_problem(problem: Mapping[str, Any]) -> ApiError:
    """Turns an RFC 9457 problem document into the error for its code."""
    error = _BY_CODE.get(problem["code"], ApiError)(problem.get("detail", problem["code"]))
    error.code = problem["code"]
    error.status = problem.get("status", error.status)
    error.transfer = problem.get("transfer")
    error.broadcast = problem.get("broadcast")
    return error
