"""Deals the faults to the topologies and sorts them into rounds, by the seed. The faults of a round happen together."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from . import cache_files, faults, harmless, shutdown
from .pool import WORKERS
from .topology import Topology


@dataclass(frozen=True)
class Kind:
    inject: Callable[[faults.Context, Any], None]
    targets: Callable[[Topology], Sequence[object]]

    @property
    def name(self) -> str:
        return self.inject.__name__

    @property
    def is_harmless(self) -> bool:
        return self in _HARMLESS


@dataclass(frozen=True)
class Fault:
    kind: Kind
    target: object
    seed: int

    def __str__(self) -> str:
        return f"{self.kind.name} {self.target}"


Round = list[Fault]

_HARMLESS = [
    Kind(harmless.pause_cluster, lambda topology: [topology.nodes]),
    Kind(harmless.fill_relays, lambda topology: topology.relayed_ends),
    Kind(harmless.trim_slabs, lambda topology: [topology.nodes]),
]
_OF_BROKERS = [
    Kind(inject, lambda topology: topology.nodes)
    for inject in (faults.kill_broker, faults.stop_broker, shutdown.terminate_broker)
]
_OF_CABLES = [
    Kind(inject, lambda topology: topology.cabled)
    for inject in (faults.kill_link, faults.stop_link, faults.pull_cable, faults.lose_message, faults.corrupt_messages)
]
_OF_CONNECTIONS = [
    Kind(inject, lambda topology: topology.pairs)
    for inject in (
        faults.cut,
        faults.stall,
        faults.half_open_session,
        faults.half_open_streams,
        faults.corrupt_payload,
        faults.corrupt_requests,
        faults.corrupt_control,
    )
]
_OF_SOCKETS = [Kind(faults.remove_socket, lambda topology: topology.nodes)]
_OF_FILES = [
    Kind(inject, lambda topology: topology.nodes)
    for inject in (cache_files.corrupt_cache_files, cache_files.truncate_cache_files)
]
_OF_WORKERS = [
    Kind(inject, lambda _: range(WORKERS)) for inject in (faults.kill_worker,) * 4 + (faults.stop_worker,) * 2
]
_GROUPS = (_HARMLESS, _OF_BROKERS, _OF_CABLES, _OF_CONNECTIONS, _OF_SOCKETS, _OF_FILES, _OF_WORKERS)
ALL_KINDS = [kind for group in _GROUPS for kind in group]


def plan(seed: str, count: int, chosen: Collection[Kind], topologies: list[Topology]) -> dict[Topology, list[Round]]:
    """Every kind comes once, in one of the topologies, before any comes again."""
    rng = random.Random(seed)
    rounds: dict[Topology, list[Round]] = {topology: [] for topology in topologies}
    while count > 0:
        kinds = [kind for group in _GROUPS for kind in rng.sample(group, len(group)) if kind in chosen]
        if count < len(kinds):
            kinds = [kinds[place] for place in sorted(rng.sample(range(len(kinds)), count))]
        count -= len(kinds)
        for place, topology in enumerate(rng.sample(topologies, len(topologies))):
            rounds[topology] += _into_rounds(kinds[place :: len(topologies)], topology, rng)
    return rounds


def _into_rounds(kinds: list[Kind], topology: Topology, rng: random.Random) -> list[Round]:
    rounds: list[Round] = []
    for kind in kinds:
        candidates = sorted(rounds, key=lambda each: (sum(fault.kind in _OF_WORKERS for fault in each), len(each)))
        for chosen in itertools.chain(candidates, [[]]):
            if free := _free_targets(kind, topology, chosen):
                if not chosen:
                    rounds.append(chosen)
                chosen.append(Fault(kind, rng.choice(free), rng.getrandbits(32)))
                break
    rng.shuffle(rounds)
    return rounds


def _free_targets(kind: Kind, topology: Topology, others: Round) -> list[object]:
    """One fault for each target. A broker's touches every pair, so only workers' faults go with it.

    A harmless fault is alone, since another would excuse the failures that it must not cause.
    """
    if any(fault.kind.is_harmless for fault in others):
        return []
    if kind not in _OF_WORKERS and any(fault.kind in _OF_BROKERS for fault in others):
        return []
    return [target for target in kind.targets(topology) if all(fault.target != target for fault in others)]
