"""Guard regions that stand for as long as their broker does, with gaps between them for the workers' regions."""

from __future__ import annotations

import numpy as np

import boltmem
from brokers import BrokerProcess

from .checks import check_bytes

_POSTS = 16
_POST_BYTES = 16 << 10


class Fence:
    def __init__(self, broker: BrokerProcess) -> None:
        self.process = broker.process
        self._node = broker.node
        self._connection = boltmem.connect(broker.url, token="", socket=broker.socket)
        self._pattern = np.random.default_rng(0).integers(1, 256, _POST_BYTES, np.uint8)
        self._views = []
        gaps = []
        for post in range(_POSTS):
            gaps.append(self._connection.create(_POST_BYTES << post % 8))
            self._views.append(self._connection.create(_POST_BYTES, name=f"guard-{post}").numpy(dtype="uint8"))
            self._views[-1][:] = self._pattern
        for gap in gaps:
            gap.delete()

    def check(self) -> None:
        """Also after the broker has been killed, as views outlive it."""
        for post, view in enumerate(self._views):
            check_bytes(f"guard-{post} on {self._node}", view, self._pattern)

    def remove(self) -> None:
        self._views.clear()
        self._connection.close()
