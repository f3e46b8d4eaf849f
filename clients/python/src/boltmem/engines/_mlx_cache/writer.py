"""Runs the cache's writes in the background, one at a time and in order."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

_MAX_WAITING_BYTES = 4 << 30


class Write(NamedTuple):
    run: Callable[[], object]
    size: int
    """The memory that it keeps in use until it has run."""


class Writer:
    """A process that exits first finishes what is waiting here."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "boltmem-cache-writer")
        self._lock = threading.Lock()
        self._waiting_bytes = 0

    def submit(self, write: Write) -> Future[object] | None:
        """Drops the write if too much is waiting."""
        with self._lock:
            if self._waiting_bytes >= _MAX_WAITING_BYTES:
                return None
            self._waiting_bytes += write.size

        def run() -> object:
            try:
                return write.run()
            finally:
                with self._lock:
                    self._waiting_bytes -= write.size

        return self._thread.submit(run)
