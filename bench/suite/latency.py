"""A 4 KiB transfer from Python, from its submission until it is done, beside a plain GET."""

from __future__ import annotations

import functools
import itertools
import statistics
from collections.abc import Callable

from harness import rig
from harness.rig import KIB, MIB
from harness.rows import Row, Target, in_turns

PIECE = 4 * KIB
CALLS = 1000
ROUNDS = 7
WARM_UPS = 10


def median_seconds(call: Callable[[], object]) -> float:
    return statistics.median(rig.seconds(call) for _ in range(CALLS))


def measure() -> list[Row]:
    with rig.pair("latency", {"boltmem.capacity": 64 * MIB}) as (sender, receiver):
        source, destination = sender.create(CALLS * PIECE), receiver.create(CALLS * PIECE)
        sent, received = rig.fill_distinct(source.numpy()), destination.numpy()
        pieces = itertools.cycle([(offset, offset, PIECE)] for offset in range(0, source.size, PIECE))

        def checked(transfer: Callable[[], object]) -> float:
            received[:] = 0
            median = median_seconds(transfer)
            rig.check_equal(received, sent, "the destination")
            return median

        def push() -> None:
            sender.push(source, destination.node, destination, segments=next(pieces), wait=5).wait()

        def pull() -> None:
            receiver.pull(source, source.node, destination, segments=next(pieces), wait=5).wait()

        def push_then_wait() -> None:
            sender.push(source, destination.node, destination, segments=next(pieces)).wait()

        contenders: dict[str, Callable[[], float]] = {"get": lambda: median_seconds(lambda: sender.get(source))}
        contenders |= {call.__name__: functools.partial(checked, call) for call in (push, pull, push_then_wait)}
        times = in_turns(contenders, ROUNDS, WARM_UPS)

    works = {"push": "Push 4 KiB", "pull": "Pull 4 KiB", "push_then_wait": "Push 4 KiB, and wait in a second call"}
    return [
        Row(work, "s", times[name], "GET /regions/{id}", times["get"], Target("at most", 3))
        for name, work in works.items()
    ]
