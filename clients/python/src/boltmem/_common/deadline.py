"""Turns timeouts in seconds into the broker's waits."""

from __future__ import annotations

import math
from numbers import Real

from ..errors import InvalidRequestError

# Short enough that a broker which vanished without closing the connection is noticed.
_MAX_POLL_SECONDS = 300.0


def checked_seconds(name: str, seconds: float) -> float:
    if not isinstance(seconds, Real) or not float(seconds) >= 0:
        raise InvalidRequestError(f"{name} must be a number of seconds, 0 or more, not {seconds!r}.")
    return float(seconds)


def poll_ms(seconds_left: float) -> int:
    """The `waitMs` of the next long poll."""
    return math.ceil(1000 * max(0.0, min(seconds_left, _MAX_POLL_SECONDS)))
