"""Collects what the workers report and what the faults did, and judges the one by the other."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .checks import ViolationError

GRACE_SECONDS = {"wait": 3.0}
OTHER_GRACE_SECONDS = 8.0
"""Past a deadline. A transfer may first wait 5 s for a session, and at its end 3 s for posted receives to drain."""

_AFTERMATH_SECONDS = 1.0
"""A change of routes takes a moment to reach every node."""


@dataclass
class _Span:
    start: float
    end: float = math.inf

    def overlap(self, start: float, end: float) -> float:
        return max(0.0, min(end, self.end) - max(start, self.start))


class Ledger:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self.counts: Counter[str] = Counter()
        self.violations: list[str] = []
        self.worst: dict[str, float] = {}
        """The longest times, in seconds."""
        self._lock = threading.Lock()
        self._turmoil: list[_Span] = []
        self._freezes: list[tuple[str, _Span]] = []

    def note(self, text: str) -> None:
        print(f"{time.strftime('%H:%M:%S')} {time.monotonic() - self.start:6.1f} s  {text}", flush=True)

    def count(self, what: str) -> None:
        with self._lock:
            self.counts[what] += 1

    def group(self, prefix: str) -> dict[str, int]:
        with self._lock:
            return {key.removeprefix(prefix): n for key, n in sorted(self.counts.items()) if key.startswith(prefix)}

    @property
    def operations(self) -> int:
        return sum(self.group("operation ").values())

    def measure(self, what: str, seconds: float) -> None:
        with self._lock:
            self.worst[what] = max(seconds, self.worst.get(what, 0))

    def check(self) -> None:
        if self.violations:
            raise ViolationError(self.violations[0])

    @contextlib.contextmanager
    def turmoil(self) -> Iterator[None]:
        """While it lasts, calls and transfers may fail."""
        span = _Span(time.monotonic())
        self._turmoil.append(span)
        yield
        span.end = time.monotonic() + _AFTERMATH_SECONDS

    @contextlib.contextmanager
    def frozen(self, name: str) -> Iterator[None]:
        """The time for which a worker or its broker is stopped does not count against a deadline."""
        span = _Span(time.monotonic())
        self._freezes.append((name, span))
        yield
        span.end = time.monotonic()

    def take(self, worker: str, report: dict[str, Any]) -> None:
        """One story's report."""
        with self._lock:
            self.counts.update(report["counts"])
        complaints = [report["violation"], *(self._judge_lateness(worker, **late) for late in report["late"])]
        disturbed = any(span.overlap(report["start"], report["end"]) for span in self._turmoil)
        if report["failures"] and not disturbed:
            complaints.append(f"With no fault to explain it: {report['failures'][0]}")
        for complaint in filter(None, complaints):
            steps = "".join(f"\n    {at - self.start:7.3f} s  {step}" for at, step in report["steps"])
            self.violations.append(f"{complaint}\n  Worker {worker}, story {report['story']}:{steps}")

    def _judge_lateness(self, worker: str, kind: str, node: str, due: float, end: float) -> str | None:
        stopped = sum(span.overlap(due, end) for name, span in self._freezes if name in (worker, node))
        late = end - due - stopped
        self.measure(f"{kind} past its deadline", late)
        if late > GRACE_SECONDS.get(kind, OTHER_GRACE_SECONDS):
            return f"A {kind} on {node} ended {late:.1f} s after its deadline."
        return None
