"""Collects what the workers report and what the faults did, and judges the one by the other."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from .checks import ViolationError

GRACE_SECONDS = {"wait": 3.0}
OTHER_GRACE_SECONDS = 8.0
"""Past a deadline. A transfer may first wait 5 s for a session, and at its end 3 s for posted receives to drain."""

PROBE_SECONDS = 5.0
"""The timeout of the chart's probes."""

EVERYONE = "everyone"

_AFTER_FAULT_SECONDS = 1.0
"""A change of routes takes a moment to reach every node."""


@dataclass
class _Span:
    start: float
    end: float = math.inf

    def overlap(self, start: float, end: float) -> float:
        return max(0.0, min(end, self.end) - max(start, self.start))


@contextlib.contextmanager
def _recording(spans: list[tuple[str, _Span]], names: Collection[str]) -> Iterator[None]:
    span = _Span(time.monotonic())
    spans.extend((name, span) for name in names)
    yield
    span.end = time.monotonic()


def _overlap(spans: list[tuple[str, _Span]], names: Collection[str], start: float, end: float) -> float:
    return sum(span.overlap(start, end) for name, span in spans if name in names)


class Results:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self.counts: Counter[str] = Counter()
        self.violations: list[str] = []
        self.worst: dict[str, float] = {}
        """The longest times, in seconds."""
        self._lock = threading.Lock()
        self._fault_periods: list[_Span] = []
        self._freezes: list[tuple[str, _Span]] = []
        self._absences: list[tuple[str, _Span]] = []
        self._full_spells: list[tuple[str, _Span]] = []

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
    def fault_period(self) -> Iterator[None]:
        """While it lasts, calls and transfers may fail."""
        span = _Span(time.monotonic())
        self._fault_periods.append(span)
        yield
        span.end = time.monotonic() + _AFTER_FAULT_SECONDS

    def is_calm(self) -> bool:
        return all(span.end < time.monotonic() for span in self._fault_periods)

    def frozen(self, name: str) -> contextlib.AbstractContextManager[None]:
        """The time for which a worker or its broker is stopped does not count against a deadline."""
        return _recording(self._freezes, [name])

    def away(self, node: str) -> contextlib.AbstractContextManager[None]:
        """A broker that is being replaced need not answer its probe."""
        return _recording(self._absences, [node])

    def full(self, nodes: Collection[str]) -> contextlib.AbstractContextManager[None]:
        """A scenario that wants a region on one of these may fail."""
        return _recording(self._full_spells, nodes)

    def take_probe(self, node: str, start: float, end: float, problem: str | None) -> None:
        if _overlap(self._absences, [node], start, end):
            return
        self.count(f"probe {node}")
        seconds = end - start - _overlap(self._freezes, [node, EVERYONE], start, end)
        self.measure("health probe", seconds)
        if problem or seconds > PROBE_SECONDS:
            self.violations.append(f"The health probe of {node}, after {seconds:.1f} s: {problem or 'too late'}")

    def take(self, worker: str, report: dict[str, Any]) -> None:
        """One scenario's report."""
        with self._lock:
            self.counts.update(report["counts"])
        complaints = [report["violation"], *(self._judge_lateness(worker, **late) for late in report["late"])]
        disturbed = any(span.overlap(report["start"], report["end"]) for span in self._fault_periods)
        met_full_node = _overlap(self._full_spells, report["nodes"], report["start"], report["end"])
        if "failure no_room" in report["counts"] and not met_full_node:
            complaints.append(f"With no full node to explain it: {report['failures']}")
        elif report["failures"] and not disturbed and not met_full_node:
            complaints.append(f"With no fault to explain it: {report['failures'][0]}")
        for complaint in filter(None, complaints):
            steps = "".join(f"\n    {at - self.start:7.3f} s  {step}" for at, step in report["steps"])
            self.violations.append(f"{complaint}\n  Worker {worker}, scenario {report['scenario']}:{steps}")

    def _judge_lateness(self, worker: str, kind: str, node: str, due: float, end: float) -> str | None:
        late = end - due - _overlap(self._freezes, [worker, node, EVERYONE], due, end)
        self.measure(f"{kind} past its deadline", late)
        if late > GRACE_SECONDS.get(kind, OTHER_GRACE_SECONDS):
            return f"A {kind} on {node} ended {late:.1f} s after its deadline."
        return None
