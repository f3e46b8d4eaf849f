"""What a benchmark yields: a row with boltmem's figure, its peer's, and the target for their ratio."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

Unit = Literal["B/s", "s", "B", "cores", "share"]


class MissingPeerError(Exception):
    """A benchmark cannot run here. The message says what to install."""


class WrongBytesError(Exception):
    """What arrived is not what was sent, so no figure counts."""


@dataclass(frozen=True)
class Target:
    bound: Literal["at least", "at most"]
    ratio: float

    def met_by(self, ratio: float) -> bool:
        return ratio >= self.ratio if self.bound == "at least" else ratio <= self.ratio


@dataclass(frozen=True)
class Row:
    work: str
    unit: Unit
    ours: list[float]
    peer: str
    theirs: list[float]
    target: Target | None = None

    @property
    def ratio(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.theirs)

    @property
    def met(self) -> bool | None:
        return None if self.target is None else self.target.met_by(self.ratio)


def in_turns(contenders: Mapping[str, Callable[[], float]], rounds: int, warm_ups: int) -> dict[str, list[float]]:
    """Runs each contender once a round, so that a slow spell of the machine falls on all of them."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(warm_ups + rounds):
        for name, contender in contenders.items():
            sample = contender()
            if turn >= warm_ups:
                samples[name].append(sample)
    return samples
