"""A copy between regions, on one node or across a link."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from . import _segments
from ._client import Client
from ._deadline import checked_seconds, poll_ms
from ._http import path_of
from ._json import Json, encode, given
from .errors import ApiError, DeadlineError, InvalidRequestError, TransferCancelledError, from_problem

# A broker that has too many waiters answers at once, so the next poll must not follow straight on.
_REPOLL_SECONDS = 0.01


class TransferOptions(TypedDict, total=False):
    """The keywords of `Broker.push`, `pull` and `copy`."""

    segments: _segments.Segments | None
    """Rows of (source offset, destination offset, length), in bytes. The default is the whole region."""
    create: bool
    """Makes the destination if it is missing. True by default."""
    ttl_seconds: int | None
    """For a destination that this transfer makes."""
    follow: bool
    """Fails the destination if the source or its node goes before the destination is sealed."""
    signal: int | None
    seal: bool
    transport: Literal["auto", "rdma", "tcp"]
    timeout_ms: int | None
    """Limits the time without progress."""
    wait: float
    """Seconds for which the call itself waits. If the transfer ends in them, `Transfer.wait` costs no request."""


class Transfer:
    """Its properties are as of the last reply. `refresh`, `done` and `wait` bring them up to date."""

    def __init__(self, client: Client, info: Json) -> None:
        self._client = client
        self._info = info

    @property
    def info(self) -> Mapping[str, Any]:
        """The broker's JSON."""
        return self._info

    @property
    def id(self) -> str:
        return str(self._info["id"])

    @property
    def state(self) -> str:
        """`running`, `succeeded`, `failed` or `cancelled`."""
        return str(self._info["state"])

    @property
    def transport(self) -> str | None:
        """`rdma`, `tcp` or `local`, once it is chosen."""
        return self._info.get("transport")

    @property
    def fallback_reason(self) -> str | None:
        return self._info.get("fallbackReason")

    @property
    def destination_id(self) -> str | None:
        return self._info.get("destinationId")

    @property
    def bytes(self) -> int:
        return self._info.get("bytes") or 0

    @property
    def bytes_done(self) -> int:
        return self._info.get("bytesDone") or 0

    @property
    def duration_ms(self) -> float:
        return self._info.get("durationMs") or 0

    @property
    def error(self) -> ApiError | None:
        info = self._info
        if info["state"] in ("running", "succeeded"):
            return None
        problem = info.get("error") or {
            "code": TransferCancelledError.code,
            "detail": "It was cancelled.",
        }
        return from_problem({**problem, "transfer": info})

    def refresh(self) -> Transfer:
        return self._ask("GET")

    def done(self) -> bool:
        """Whether it has ended, well or badly. Does not wait."""
        return self.state != "running" or self.refresh().state != "running"

    def wait(self, timeout: float | None = None) -> Transfer:
        """Returns once the transfer has succeeded, and raises its error if it has not.

        After `timeout` seconds it raises `DeadlineError`, and the transfer goes on. With no timeout, the transfer's
        own limit on time without progress bounds the wait.
        """
        end = time.monotonic() + (math.inf if timeout is None else checked_seconds("timeout", timeout))
        while self.state == "running" and self._ask("GET", poll_ms(end - time.monotonic())).state == "running":
            if time.monotonic() >= end:
                raise DeadlineError(
                    f"After {timeout} s transfer {self.id} is still running, with {self.bytes_done} of {self.bytes} "
                    "bytes done. Wait again, or cancel it."
                )
            time.sleep(_REPOLL_SECONDS)
        if (error := self.error) is not None:
            raise error
        return self

    def cancel(self) -> Transfer:
        return self._ask("DELETE")

    def _ask(self, method: str, wait_ms: int | None = None) -> Transfer:
        info = self._client.http.json(method, path_of("transfers", self.id), waitMs=wait_ms)
        # Another thread's older reply must not bring an ended transfer back to life.
        if info["state"] != "running" or self.state == "running":
            self._info = info
        return self

    def __repr__(self) -> str:
        return f"<boltmem.Transfer {self.id} {self.state}, {self.bytes_done} of {self.bytes} bytes>"


def start(client: Client, source: Json, destination: Json, options: TransferOptions) -> Transfer:
    if unknown := options.keys() - TransferOptions.__optional_keys__:
        known = ", ".join(sorted(TransferOptions.__optional_keys__))
        raise InvalidRequestError(f"Unknown option {min(unknown)}. A transfer's options are: {known}.")
    making = given(
        create=options.get("create", True), ttlSeconds=options.get("ttl_seconds"), follow=options.get("follow")
    )
    body = encode(
        given(
            source=source,
            destination=destination | making,
            signal=options.get("signal"),
            seal=options.get("seal"),
            transport=options.get("transport"),
            timeoutMs=options.get("timeout_ms"),
        )
    )
    if (segments := options.get("segments")) is not None:
        body = b'%b,"segments":%b}' % (body[:-1], _segments.encode(segments))
    wait_ms = poll_ms(checked_seconds("wait", options.get("wait", 0)))
    return Transfer(client, client.http.json("POST", "/transfers", body, waitMs=wait_ms or None))
