"""Turns timeouts in seconds into the broker's waits."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from numbers import Real

from .errors import InvalidRequestError

# Short enough that a broker which vanished without closing the connection is noticed.
_LONGEST_POLL_SECONDS = 300.0


def checked_seconds(name: str, seconds: float) -> float:
    if not isinstance(seconds, Real) or not float(seconds) >= 0:
        raise InvalidRequestError(f"{name} must be a number of seconds, 0 or more, not {seconds!r}.")
    return float(seconds)


def polls(timeout: float) -> Iterator[tuple[int, bool]]:
    """Cuts a wait into long polls. Yields each one's `waitMs`, and whether it is the last."""
    left = checked_seconds("timeout", timeout)
    end = time.monotonic() + left
    while left > _LONGEST_POLL_SECONDS:
        yield math.ceil(_LONGEST_POLL_SECONDS * 1000), False
        left = max(0.0, end - time.monotonic())
    yield math.ceil(left * 1000), True
