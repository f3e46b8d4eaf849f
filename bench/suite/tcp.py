"""1 GiB of distinct memory between two brokers over loopback TCP, beside Mooncake, NIXL, UCX and a bare loop."""

from __future__ import annotations

import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Callable

import numpy as np

import boltmem
from harness import rig
from harness.rig import GIB, MIB
from harness.rows import Row, Target, in_turns
from suite import tcp_engines, tcp_floor, tcp_ucx, tcp_work
from suite.tcp_work import PAGES, SMALLEST, WHOLE, WORKS

LAYERS = 32
ROUNDS = 7
WARM_UPS = 3
SETTINGS = {"boltmem.capacity": 2 * GIB}
PATHS = {"vectored": {"boltmem.tcp.sendfile": "false"}, "sendfile": {}}


class Route:
    """Each method pushes from Python, checks what arrived, and gives the rate."""

    def __init__(self, sender: boltmem.Broker, receiver: boltmem.Broker) -> None:
        self._sender = sender
        self._source, self._sealed = sender.create(GIB), sender.create(GIB)
        self._sent = rig.fill_distinct(self._source.numpy())
        rig.fill_distinct(self._sealed.numpy())
        self._sealed.seal()
        self._destination = receiver.create(GIB)
        self._received = self._destination.numpy()
        self._signals = itertools.count(1)

    def _push(self, source: boltmem.Region, segments: tcp_work.Segments, signal: int | None = None) -> boltmem.Transfer:
        to = self._destination
        return self._sender.push(source, to.node, to, segments=segments, signal=signal, wait=0 if signal else 60)

    def work(self, work: str, *, sealed: bool = False) -> float:
        source = self._sealed if sealed else self._source
        return self._rate(work, lambda: [self._push(source, each).wait() for each in tcp_work.transfers(work)])

    def layers(self) -> float:
        """Queued at once, and timed until a reader at the receiver hears the last signal."""
        layers = [np.array([[offset, offset, GIB // LAYERS]]) for offset in range(0, GIB, GIB // LAYERS)]

        def push_each() -> None:
            for layer in layers:
                self._push(self._source, layer, signal := next(self._signals))
            self._destination.wait(signal=signal)

        return self._rate(WHOLE, push_each)

    def bare(self, stream_count: int, *, sendfile: bool) -> float:
        tcp_work.spoil(self._received)
        rate = GIB / tcp_floor.bare_seconds(
            self._source, self._destination, sendfile=sendfile, stream_count=stream_count
        )
        tcp_work.check(WHOLE, self._received, self._sent)
        return rate

    def _rate(self, work: str, move: Callable[[], object]) -> float:
        tcp_work.spoil(self._received)
        start = time.perf_counter()
        move()
        rate = GIB / (time.perf_counter() - start)
        tcp_work.check(work, self._received, self._sent)
        return rate


def measure() -> list[Row]:
    tcp_ucx.check_installed()
    tcp_engines.check_installed()
    with contextlib.ExitStack() as stack:
        contenders: dict[str, Callable[[], float]] = {}
        for path, settings in PATHS.items():
            route = Route(*stack.enter_context(rig.pair(path, {**SETTINGS, **settings})))
            contenders |= {f"{path} {work}": functools.partial(route.work, work) for work in WORKS}
            contenders[f"{path} sealed"] = functools.partial(route.work, WHOLE, sealed=True)
            contenders[f"{path} layers"] = route.layers
            for count in (1, 4):
                contenders[f"{path} bare {count}"] = functools.partial(route.bare, count, sendfile=path == "sendfile")
        in_turns(contenders, rounds=0, warm_ups=WARM_UPS)
        peers: dict[str, list[str]] = {work: [] for work in WORKS}
        for engine in tcp_engines.ENGINES:
            run = stack.enter_context(tcp_engines.running(engine))
            for direction, work in itertools.product(tcp_engines.DIRECTIONS, WORKS):
                contenders[f"{engine} {direction}, {work}"] = functools.partial(run, direction, work)
                peers[work].append(f"{engine} {direction}")
        contenders[f"UCX put, {WHOLE}"] = functools.partial(tcp_ucx.put, GIB)
        peers[WHOLE].append("UCX put")
        contenders["hot"] = functools.partial(tcp_ucx.put, MIB)
        rates = in_turns(contenders, ROUNDS, warm_ups=0)
    return [row for path in PATHS for row in _rows(path, rates, peers)]


def _rows(path: str, rates: dict[str, list[float]], peers: dict[str, list[str]]) -> list[Row]:
    """The targets are for the path that macOS takes."""

    def row(title: str, ours: str, peer: str, theirs: str, least: float | None = None) -> Row:
        target = Target("at least", least) if least and path == "vectored" else None
        return Row(f"TCP, {path}: {title}", "B/s", rates[f"{path} {ours}"], peer, rates[theirs], target)

    def against_peers(title: str, ours: str, work: str, least: float) -> list[Row]:
        """The best peer first, and then the better direction of each other one."""
        ranked = sorted(peers[work], key=lambda peer: -statistics.median(rates[f"{peer}, {work}"]))
        best: list[str] = []
        for peer in ranked:
            if not any(each.split()[0] == peer.split()[0] for each in best):
                best.append(peer)
        return [row(title, ours, peer, f"{peer}, {work}", least if peer == best[0] else None) for peer in best]

    bare = "a bare loop, no checksum", f"{path} bare 4"
    rows = [row("1 GiB, sealed", "sealed", *bare, 0.9), row(WHOLE, WHOLE, *bare, 0.9)]
    rows += against_peers("1 GiB, sealed", "sealed", WHOLE, 1.3)[:1]
    for work in WORKS:
        rows += against_peers(work, work, work, 1.3 if work in (WHOLE, PAGES) else 1)
    return [
        *rows,
        row(SMALLEST, SMALLEST, "a bare loop on one stream, as each of them has", f"{path} bare 1"),
        row(f"{LAYERS} signalled layers", "layers", "the whole", f"{path} {WHOLE}", 0.9),
        row(WHOLE, WHOLE, "UCX on one hot buffer of 1 MiB", "hot"),
    ]
