"""Brokers as users start them, and memory that is nowhere the same twice."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

import boltmem
from brokers import BrokerProcess, eventually, peer_of
from harness.rows import WrongBytesError

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
NO_RDMA = {"boltmem.rdma.enabled": "false"}

Bytes = NDArray[np.uint8]


@contextlib.contextmanager
def broker(node: str, settings: Mapping[str, object]) -> Iterator[boltmem.Broker]:
    with (
        BrokerProcess(node, {**NO_RDMA, **settings}, jvm_options=()) as process,
        boltmem.connect(process.url) as client,
    ):
        yield client


@contextlib.contextmanager
def pair(
    name: str, settings: Mapping[str, object], of_receiver: Mapping[str, object] | None = None
) -> Iterator[tuple[boltmem.Broker, boltmem.Broker]]:
    """Two peers, called NAME-sender and NAME-receiver. `of_receiver` has the settings in which that one differs."""
    settings = {**NO_RDMA, **settings}
    with (
        BrokerProcess(f"{name}-sender", settings, jvm_options=()) as first,
        peer_of(first, f"{name}-receiver", {**settings, **(of_receiver or {})}, jvm_options=()) as second,
        boltmem.connect(first.url) as sender,
        boltmem.connect(second.url) as receiver,
    ):
        yield sender, receiver


@contextlib.contextmanager
def cluster(name: str, count: int, settings: Mapping[str, object]) -> Iterator[list[boltmem.Broker]]:
    """Brokers that are all each other's peers, called NAME-0 and so on."""
    with contextlib.ExitStack() as stack:
        processes: list[BrokerProcess] = []
        for number in range(count):
            peers = ",".join(f"127.0.0.1:{each.get('/node')['peerPort']}" for each in processes)
            own = {**NO_RDMA, **settings, "boltmem.peers": peers or None}
            processes.append(stack.enter_context(BrokerProcess(f"{name}-{number}", own, jvm_options=())))
        pairs = list(itertools.permutations(processes, 2))
        eventually(lambda: all(one.sees(other.node) for one, other in pairs), "the brokers to see each other")
        yield [stack.enter_context(boltmem.connect(each.url)) for each in processes]


def fill_distinct(memory: Bytes) -> Bytes:
    """Gives every eight bytes a value of their own, so that a misplaced piece shows."""
    words = memory.view(np.uint64)
    for start in range(0, len(words), MIB):
        part = words[start : start + MIB]
        part[:] = np.arange(start + 1, start + 1 + len(part), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return memory


def check_equal(actual: Bytes, expected: Bytes, what: str) -> None:
    for start in range(0, len(expected), 8 * MIB):
        part = slice(start, start + 8 * MIB)
        if not np.array_equal(actual[part].view(np.uint64), expected[part].view(np.uint64)):
            raise WrongBytesError(f"{what} differs after byte {start}.")


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
