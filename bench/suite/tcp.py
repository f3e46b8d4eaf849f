"""1 GiB between two brokers over loopback TCP: whole, as signalled layers, and as shuffled pages."""

from __future__ import annotations

import functools
import statistics
import time
from collections.abc import Callable

import numpy as np

import boltmem
from harness import rig
from harness.rig import GIB, KIB, MIB
from harness.rows import Row, Target, in_turns
from suite import tcp_floor, tcp_peers

LAYERS = 32
PAGE = 32 * KIB
ROUNDS = 11
WARM_UPS = 3
UCX_MESSAGES = {"32 KiB": 32 * KIB, "1 MiB": MIB, "8 MiB": 8 * MIB, "1 GiB": GIB}
SETTINGS = {"boltmem.capacity": GIB}


class Route:
    """Each method pushes from the sender, and stops the clock when a waiter at the receiver hears the signal."""

    def __init__(self, sender: boltmem.Broker, receiver: boltmem.Broker) -> None:
        self._source = sender.create(GIB)
        self._destination = receiver.create(GIB)
        self._sent = rig.fill_distinct(self._source.numpy())
        self._received = self._destination.numpy()
        self._push = functools.partial(
            sender.push, self._source, self._destination.node, self._destination, transport="tcp"
        )
        self._signal = 0
        self._random = np.random.default_rng(1)

    def whole(self) -> float:
        rate = self._rate(lambda: self._push(signal=self._next_signal()))
        rig.check_equal(self._received, self._sent, "the destination")
        return rate

    def layers(self) -> float:
        def push_each() -> None:
            for offset in range(0, GIB, GIB // LAYERS):
                self._push(segments=[(offset, offset, GIB // LAYERS)], signal=self._next_signal())

        rate = self._rate(push_each)
        rig.check_equal(self._received, self._sent, "the destination")
        return rate

    def pages(self) -> float:
        sources, destinations = (self._random.permutation(GIB // PAGE) for _ in range(2))
        segments = np.stack([sources * PAGE, destinations * PAGE, np.full_like(sources, PAGE)], axis=1)
        rate = self._rate(lambda: self._push(segments=segments, signal=self._next_signal()))
        sent, received = self._sent.reshape(-1, PAGE), self._received.reshape(-1, PAGE)
        for some in np.split(np.arange(len(sources)), 128):
            rig.check_equal(received[destinations[some]].ravel(), sent[sources[some]].ravel(), "a group of pages")
        return rate

    def bare(self, *, sendfile: bool) -> float:
        self._received[::4096] ^= 0xFF
        rate = GIB / tcp_floor.bare_seconds(self._source, self._destination, sendfile=sendfile)
        rig.check_equal(self._received, self._sent, "the bare loop's destination")
        return rate

    def _next_signal(self) -> int:
        self._signal += 1
        return self._signal

    def warm_up(self) -> None:
        """Enough requests for the JVMs to compile their path."""
        for _ in range(20_000):
            self._push(segments=[(0, 0, PAGE)], signal=self._next_signal())
        pages = np.arange(GIB // PAGE) * PAGE
        for _ in range(50):
            segments = np.stack([pages, self._random.permutation(pages), np.full_like(pages, 16)], axis=1)
            self._push(segments=segments, signal=self._next_signal())
        self._destination.wait(signal=self._signal)

    def _rate(self, submit: Callable[[], object]) -> float:
        self._received[::4096] ^= 0xFF  # No page of an earlier round can pass for this one's.
        start = time.perf_counter()
        submit()
        self._destination.wait(signal=self._signal)
        return GIB / (time.perf_counter() - start)


def measure() -> list[Row]:
    tcp_peers.check_installed()
    with (
        rig.pair("default", SETTINGS) as default,
        rig.pair("vectored", {**SETTINGS, "boltmem.tcp.sendfile": "false"}) as vectored,
    ):
        routes = {"default": Route(*default), "vectored": Route(*vectored)}
        contenders: dict[str, Callable[[], float]] = {}
        for name, route in routes.items():
            route.warm_up()
            contenders |= {f"{name} whole": route.whole, f"{name} layers": route.layers, f"{name} pages": route.pages}
            contenders[f"{name} bare"] = functools.partial(route.bare, sendfile=name == "default")
        in_turns(contenders, rounds=0, warm_ups=WARM_UPS)
        contenders |= {name: functools.partial(tcp_peers.ucx_put, size) for name, size in UCX_MESSAGES.items()}
        contenders |= {"iperf3": tcp_peers.iperf3(), "iperf3 -Z": tcp_peers.iperf3("--zerocopy")}
        rates = in_turns(contenders, ROUNDS, warm_ups=0)

    best = max(UCX_MESSAGES, key=lambda name: statistics.median(rates[name]))
    rows = []
    for name, work, iperf3 in (("default", "1 GiB, sendfile", "iperf3 -Z"), ("vectored", "1 GiB, vectored", "iperf3")):
        whole, layers, pages = (rates[f"{name} {form}"] for form in ("whole", "layers", "pages"))
        rows += [
            Row(f"TCP, {work}", "B/s", whole, f"UCX at its best size, {best}", rates[best], Target("at least", 1.2)),
            Row(f"TCP, {work}", "B/s", whole, "UCX, one 1 GiB buffer", rates["1 GiB"]),
            Row(f"TCP, {work}", "B/s", whole, iperf3, rates[iperf3]),
            Row(f"TCP, {work}", "B/s", whole, "a bare loop, no checksum", rates[f"{name} bare"]),
            Row(f"  as {LAYERS} signalled layers", "B/s", layers, "whole", whole, Target("at least", 0.9)),
            Row("  as 32,768 shuffled pages", "B/s", pages, "whole", whole, Target("at least", 0.8)),
            Row("  as 32,768 shuffled pages", "B/s", pages, "UCX, 32 KiB", rates["32 KiB"]),
        ]
    return rows
