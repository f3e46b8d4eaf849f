"""Guard regions that stand for as long as their broker does, with gaps between them for the workers' regions."""

from __future__ import annotations

import numpy as np

from .checks import check_bytes
from .cluster import Cluster

_COUNT = 16
_BYTES = 16 << 10


class Guards:
    def __init__(self, cluster: Cluster, node: str) -> None:
        self.process = cluster.brokers[node].process
        self._node = node
        self._connection = cluster.connect(node)
        self._pattern = np.random.default_rng(0).integers(1, 256, _BYTES, np.uint8)
        self._views = []
        gaps = []
        for number in range(_COUNT):
            gaps.append(self._connection.create(_BYTES << number % 8))
            self._views.append(self._connection.create(_BYTES, name=f"guard-{number}").numpy(dtype="uint8"))
            self._views[-1][:] = self._pattern
        for gap in gaps:
            gap.delete()

    def check(self) -> None:
        """Also after the broker has been killed, as views outlive it."""
        for number, view in enumerate(self._views):
            check_bytes(f"guard-{number} on {self._node}", view, self._pattern)

    def remove(self) -> None:
        self._views.clear()
        self._connection.close()
