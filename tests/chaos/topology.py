"""The shapes of cluster that are run."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Pair:
    """Neighbours, which are peers through a proxy."""

    dialer: str
    acceptor: str
    cable: int | None

    @property
    def nodes(self) -> tuple[str, str]:
        return self.dialer, self.acceptor

    @property
    def device(self) -> str:
        return f"rdma_en{self.cable}"

    def __str__(self) -> str:
        return f"{self.dialer}-{self.acceptor}"


@dataclass(frozen=True)
class Topology:
    name: str
    pairs: tuple[Pair, ...]
    relayed_transports: tuple[Literal["rdma", "tcp"], ...]
    """Between two nodes that no cable joins."""

    @property
    def nodes(self) -> list[str]:
        return sorted({node for pair in self.pairs for node in pair.nodes})

    @property
    def cabled(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.cable]

    @property
    def relayed_ends(self) -> list[tuple[str, str]]:
        joined = [set(pair.nodes) for pair in self.cabled]
        return [ends for ends in itertools.combinations(self.nodes, 2) if set(ends) not in joined]

    def neighbours(self, node: str) -> set[str]:
        return {other for pair in self.pairs if node in pair.nodes for other in pair.nodes} - {node}


# Where there is a cable, the dialer's name sorts first, so that the proxy sees its side channel by that purpose.
TRIANGLE = Topology("triangle", (Pair("c", "a", None), Pair("a", "b", 1), Pair("b", "c", 2)), ("rdma",))
RING = Topology("ring", (Pair("a", "b", 1), Pair("b", "c", 2), Pair("c", "d", 3), Pair("a", "d", 4)), ("rdma", "tcp"))
TOPOLOGIES = {topology.name: topology for topology in (TRIANGLE, RING)}
