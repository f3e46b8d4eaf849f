"""Deals the faults into rounds, by the seed. The faults of a round strike together."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from . import faults
from .cluster import NODES, PAIRS
from .crew import WORKERS


@dataclass(frozen=True)
class Kind:
    strike: Callable[[faults.Scene, Any], None]
    targets: Sequence[object]

    @property
    def name(self) -> str:
        return self.strike.__name__


@dataclass(frozen=True)
class Fault:
    kind: Kind
    target: object
    seed: int

    def __str__(self) -> str:
        return f"{self.kind.name} {self.target}"


Round = list[Fault]

_CABLED = [pair for pair in PAIRS if pair.cable]
_OF_BROKERS = [Kind(strike, NODES) for strike in (faults.kill_broker, faults.stop_broker)]
_OF_CABLES = [
    Kind(strike, _CABLED)
    for strike in (faults.kill_link, faults.stop_link, faults.pull_cable, faults.lose_message, faults.corrupt_messages)
]
_OF_CONNECTIONS = [
    Kind(strike, PAIRS)
    for strike in (
        faults.cut,
        faults.stall,
        faults.half_open_session,
        faults.half_open_streams,
        faults.corrupt_payload,
        faults.corrupt_requests,
        faults.corrupt_control,
    )
]
_OF_WORKERS = [Kind(strike, range(WORKERS)) for strike in (faults.kill_worker,) * 4 + (faults.stop_worker,) * 2]
_SUITS = (_OF_BROKERS, _OF_CABLES, _OF_CONNECTIONS, _OF_WORKERS)
DECK = [kind for suit in _SUITS for kind in suit]


def plan(seed: int, count: int, names: Collection[str]) -> list[Round]:
    """Deck after deck, so that every kind comes once before any comes again."""
    rng = random.Random(seed)
    rounds: list[Round] = []
    while (missing := count - sum(map(len, rounds))) > 0:
        kinds = [kind for suit in _SUITS for kind in rng.sample(suit, len(suit)) if kind.name in names]
        if missing < len(kinds):
            kinds = [kinds[place] for place in sorted(rng.sample(range(len(kinds)), missing))]
        rounds += _deal(kinds, rng)
    return rounds


def _deal(kinds: list[Kind], rng: random.Random) -> list[Round]:
    rounds: list[Round] = []
    for kind in kinds:
        candidates = sorted(rounds, key=lambda each: (sum(fault.kind in _OF_WORKERS for fault in each), len(each)))
        for chosen in itertools.chain(candidates, [[]]):
            if free := _free_targets(kind, chosen):
                if not chosen:
                    rounds.append(chosen)
                chosen.append(Fault(kind, rng.choice(free), rng.getrandbits(32)))
                break
    rng.shuffle(rounds)
    return rounds


def _free_targets(kind: Kind, others: Round) -> list[object]:
    """One fault for each target. A broker's touches every pair, so only workers' faults go with it."""
    if kind not in _OF_WORKERS and any(fault.kind in _OF_BROKERS for fault in others):
        return []
    return [target for target in kind.targets if all(fault.target != target for fault in others)]
