"""What transfers and broadcasts have in common: the broker runs them, and the client watches."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from .._common.deadline import checked_seconds, poll_ms
from .._common.json import Json
from ..errors import ApiError, DeadlineError, InvalidRequestError, TransferCancelledError, from_problem
from .client import Client
from .http import path_of

if TYPE_CHECKING:
    from typing_extensions import Self

# A broker that has too many waiters answers at once, so the next poll must not follow straight on.
_REPOLL_SECONDS = 0.01
_PROGRESS_SECONDS = 0.25


class Operation:
    _noun: ClassVar[str]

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
        return from_problem({**problem, self._noun: info})

    def refresh(self) -> Self:
        return self._ask("GET")

    def done(self) -> bool:
        """Whether it has ended, well or badly. Does not wait."""
        return self.state != "running" or self.refresh().state != "running"

    def wait(self, timeout: float | None = None, *, progress: Callable[[Self], object] | None = None) -> Self:
        """Returns once it has succeeded, and raises its error if it has not.

        After `timeout` seconds it raises `DeadlineError`, and the work goes on. With no timeout, the broker's limit
        on time without progress bounds the wait. `progress` gets this object four times a second, and at the end.
        """
        end = time.monotonic() + (math.inf if timeout is None else checked_seconds("timeout", timeout))
        if progress is not None and not callable(progress):
            raise InvalidRequestError(f"progress must be a function that takes the {self._noun}, not {progress!r}.")
        period = math.inf if progress is None else _PROGRESS_SECONDS
        while self.state == "running":
            if self._ask("GET", poll_ms(min(period, end - time.monotonic()))).state != "running":
                break
            if progress is not None:
                progress(self)
            if time.monotonic() >= end:
                raise DeadlineError(
                    f"After {timeout} s {self._noun} {self.id} is still running, with {self._summary()}. "
                    "Wait again, or cancel it."
                )
            time.sleep(_REPOLL_SECONDS)
        if progress is not None:
            progress(self)
        if (error := self.error) is not None:
            raise error
        return self

    def cancel(self) -> Self:
        return self._ask("DELETE")

    def _ask(self, method: str, wait_ms: int | None = None) -> Self:
        return self._update(self._client.http.json(method, path_of(f"{self._noun}s", self.id), waitMs=wait_ms))

    def _update(self, info: Json) -> Self:
        # Another thread's older reply must not bring what has ended back to life.
        if info["state"] != "running" or self.state == "running":
            self._info = info
        return self

    def _summary(self) -> str:
        return f"{self.bytes_done} of {self.bytes} bytes done"

    def __repr__(self) -> str:
        return f"<boltmem.{type(self).__name__} {self.id} {self.state}, {self._summary()}>"
