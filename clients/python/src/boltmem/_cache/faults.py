"""Turns a broker's failures into misses."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import BoltmemError, DeadlineError

T = TypeVar("T")

_LOG_INTERVAL_SECONDS = 60.0
_log = logging.getLogger("boltmem.cache")


class Faults:
    """A broker that did not answer is left alone for a while, so that a prompt's many puts do not each wait for it."""

    def __init__(self, pause_seconds: float) -> None:
        self._pause_seconds = pause_seconds
        self._paused_until = 0.0
        self._quiet_until = 0.0

    def attempt(self, call: Callable[..., T], *arguments: Any) -> T | None:
        if time.monotonic() < self._paused_until:
            return None
        try:
            return call(*arguments)
        except BoltmemError as failure:
            self.report(failure)
            return None

    def report(self, failure: BoltmemError) -> None:
        now = time.monotonic()
        if isinstance(failure, DeadlineError):
            self._paused_until = now + self._pause_seconds
        if now >= self._quiet_until:
            self._quiet_until = now + _LOG_INTERVAL_SECONDS
            # A key reveals a prompt, and a broker that has no cache quotes the path that it was asked for.
            reason = re.sub("[0-9a-f]{64}", "KEY", str(failure))
            _log.warning("Going on without the prefix cache until it works again: %s", reason)
