"""What a broken promise is raised as, and the two checks that every part uses."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

RECOVERY_SECONDS = 120
"""Tells a hang from a busy machine, on which a link process can take most of a minute to start."""


class ViolationError(Exception):
    """The product broke a promise."""


def check_bytes(what: str, found: Bytes, expected: Bytes) -> None:
    if len(found) != len(expected):
        raise ViolationError(f"{what} has {len(found)} bytes, not {len(expected)}.")
    if not np.array_equal(found, expected):
        wrong = np.flatnonzero(found != expected)
        first = slice(wrong[0], wrong[0] + 8)
        raise ViolationError(
            f"{what} has {len(wrong)} wrong bytes of {len(found)}, from offset {wrong[0]} to {wrong[-1]}: "
            f"{found[first].tobytes().hex()} where {expected[first].tobytes().hex()} belongs."
        )


def await_none(what: str, complaints: Callable[[], list[str]], seconds: float = RECOVERY_SECONDS) -> None:
    """Polls until there are no complaints."""
    deadline = time.monotonic() + seconds
    while left := complaints():
        if time.monotonic() > deadline:
            raise ViolationError(f"Waited {seconds} s for {what}:\n  " + "\n  ".join(left))
        time.sleep(0.1)
