"""The broker's count of seals, failures and signals, read from shared memory."""

from __future__ import annotations

import ctypes
import os

from .._common.json import Json
from .frames import Exchange
from .mapping import Mapping


class Changes:
    """While `count` stands, what this process last heard of those is still true."""

    base = 0
    """Keeps the counts of a restarted broker apart from the earlier one's."""

    def __init__(self, reply: Json, exchange: Exchange) -> None:
        descriptor = exchange.require_descriptor()
        try:
            self._mapping = Mapping(descriptor, 0, ctypes.sizeof(ctypes.c_int64), writable=False)
        finally:
            os.close(descriptor)
        self._counter = ctypes.c_int64.from_address(self._mapping.address)

    def count(self) -> int:
        return self.base + self._counter.value
