"""The record of one scenario: a few operations on regions of its own, which is reported when it ends."""

from __future__ import annotations

import contextlib
import json
import random
import time
from collections import Counter
from collections.abc import Iterator

import boltmem

from .checks import ViolationError

_NOTABLY_LATE_SECONDS = 0.1
_CAUSED_BY_FAULTS = (
    boltmem.BrokerUnreachableError,
    boltmem.NotLocalError,
    boltmem.PeerUnavailableError,
    boltmem.PeerNotFoundError,
    boltmem.LinkFailedError,
    boltmem.ChecksumMismatchError,
    boltmem.TransferTimeoutError,
    boltmem.TransferNotFoundError,
    boltmem.RegionNotFoundError,
    boltmem.RegionGoneError,
    boltmem.RegionFailedError,
    boltmem.EarlierTransferFailedError,
    boltmem.ShuttingDownError,
    boltmem.NoRoomError,
)


class Scenario:
    def __init__(self, seed: str, worker: str, number: int) -> None:
        self.name = f"{worker}-{number}"
        self.rng = random.Random(f"{seed}/{self.name}")
        self.counts: Counter[str] = Counter()
        self.violation: str | None = None
        self.nodes: set[str] = set()
        """Where it wanted regions."""
        self._start = time.monotonic()
        self._steps: list[tuple[float, str]] = []
        self._failures: list[str] = []
        self._late: list[dict[str, object]] = []

    def note(self, text: str) -> None:
        self._steps.append((time.monotonic(), text[:600]))

    @contextlib.contextmanager
    def operation(self, kind: str, node: str, details: object = "", seconds: float = 0) -> Iterator[None]:
        """One call to a broker, which may wait for so many seconds. It counts if the broker answers."""
        self.note(f"{kind} on {node} {details}")
        due = time.monotonic() + seconds
        try:
            yield
        except boltmem.ApiError:
            self.counts[f"operation {kind}"] += 1
            raise
        else:
            self.counts[f"operation {kind}"] += 1
        finally:
            self.was_due(kind, node, due)

    def was_due(self, kind: str, node: str, due: float) -> None:
        if (now := time.monotonic()) > due + _NOTABLY_LATE_SECONDS:
            self._late.append({"kind": kind, "node": node, "due": due, "end": now})

    def failed(self, error: boltmem.BoltmemError) -> None:
        """`Results` looks for a fault that explains it, if any could."""
        text = f"{type(error).__name__}: {error}"
        self.note(text)
        if not isinstance(error, _CAUSED_BY_FAULTS):
            raise ViolationError(f"No fault may cause this: {text}")
        self.counts[f"failure {getattr(error, 'code', 'broker_unreachable')}"] += 1
        self._failures.append(text)

    def still_going(self) -> None:
        """An empty line tells the pool that this worker does not hang."""
        print(flush=True)

    def report(self) -> str:
        return json.dumps(
            {
                "scenario": self.name,
                "start": self._start,
                "end": time.monotonic(),
                "nodes": sorted(self.nodes),
                "counts": self.counts,
                "failures": self._failures,
                "late": self._late,
                "violation": self.violation,
                "steps": self._steps if self._failures or self._late or self.violation else [],
            }
        )
