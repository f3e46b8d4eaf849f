"""Lets the ranks of a server look a request up beside their generation, until all have found the same length."""

from __future__ import annotations

import collections
import dataclasses
import threading
from collections.abc import Callable
from typing import Any

from .._mlx_ranks import Ranks

_BUSY = -1


@dataclasses.dataclass
class _Waiting:
    request: Any
    find: Callable[[int | None], int]
    length: int = _BUSY

    def start(self, limit: int | None) -> None:
        def run() -> None:
            length = 0
            try:
                length = self.find(limit)
            finally:
                self.length = length

        self.length = _BUSY
        threading.Thread(target=run, name="boltmem-cache-lookup", daemon=True).start()


class RankLookups:
    """Only the first rank has a thread for each request. All generation threads make the same calls here, in step."""

    def __init__(self) -> None:
        self._waiting: collections.deque[_Waiting] = collections.deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, request: Any, find: Callable[[int | None], int]) -> None:
        """`find` looks for at most the given number of tokens, and returns how many it found."""
        self._waiting.append(_Waiting(request, find))
        self._waiting[-1].start(None)

    def agreed(self) -> Any:
        """The oldest request, if its lookups have ended alike. Ranks that resumed at different tokens would hang."""
        if not self._waiting:
            return None
        oldest = self._waiting[0]
        own = oldest.length
        lengths = {length for (length,) in Ranks(None, None).gather([own])}
        if _BUSY in lengths:
            return None
        if len(lengths) == 1:
            return self._waiting.popleft().request
        if own > min(lengths):
            oldest.start(min(lengths))
        return None
