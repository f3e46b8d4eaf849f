"""What a user meets first: brokers that have just started, and have then been idle for 10 s."""

from __future__ import annotations

import functools
import statistics
import time

import numpy as np

import boltmem
from harness import rig
from harness.rig import GIB, MIB, Bytes
from harness.rows import Row, Target
from suite import create, tcp_work

STARTS = 3
IDLE_SECONDS = 10
WARM_PUSHES = 12
CYCLES = 50
SETTINGS = {"boltmem.capacity": 2 * GIB, "boltmem.tcp.sendfile": "false"}


def pushes(sender: boltmem.Broker, receiver: boltmem.Broker, *, has_slab: bool) -> tuple[float, float]:
    """The first push of 1 GiB and a warm one. Each makes its destination, and a later one reuses the slab."""
    source = sender.create(GIB, name="bytes")
    sent, node = rig.fill_distinct(source.numpy()), receiver.node()["node"]
    time.sleep(IDLE_SECONDS)
    if not has_slab:
        receiver.trim()
    times = []
    for _ in range(1 + WARM_PUSHES):
        times.append(rig.seconds(lambda: sender.push(source, node).wait()))
        with receiver.open("bytes") as copy:
            tcp_work.check(tcp_work.WHOLE, copy.numpy(), sent)
            copy.delete()
        time.sleep(0.5)  # For the freed memory to be zeroed.
    return times[0], statistics.median(times[WARM_PUSHES // 2 :])


def cycles(broker: boltmem.Broker, source: Bytes) -> tuple[float, float]:
    """The first cycles of 64 MiB, each followed by a plain copy."""
    parts, warm = source.reshape(-1, 64 * MIB), np.ones(64 * MIB, np.uint8)
    time.sleep(IDLE_SECONDS)
    ours, copies = [], []
    for number in range(CYCLES):
        first, second = (parts[(2 * number + each) % len(parts)] for each in (0, 1))
        fill = functools.partial(np.copyto, src=first)
        ours.append(rig.seconds(functools.partial(create.boltmem_cycle, broker, False, 64 * MIB, fill)))
        copies.append(rig.seconds(functools.partial(np.copyto, warm, second)))
    return statistics.median(ours), statistics.median(copies)


def measure() -> list[Row]:
    source = rig.fill_distinct(np.empty(GIB, np.uint8))
    first, trimmed, cycled, used = [], [], [], []
    for _ in range(STARTS):
        with rig.pair("first", SETTINGS) as pair:
            first.append(pushes(*pair, has_slab=True))
        with rig.pair("trimmed", SETTINGS) as pair:
            trimmed.append(pushes(*pair, has_slab=False))
        with rig.broker("cycle", SETTINGS) as broker:
            cycled.append(cycles(broker, source))
            for _ in range(create.WARM_UP_CYCLES):
                broker.create(MIB, zeroed=False).delete()
            used.append(cycles(broker, source))

    def row(work: str, samples: list[tuple[float, float]], peer: str, most: float | None) -> Row:
        ours, theirs = map(list, zip(*samples, strict=True))
        return Row(work, "s", ours, peer, theirs, Target("at most", most) if most else None)

    return [
        row("The first push of 1 GiB", first, "a warm one", 1.5),
        row("The same, if the receiver must make a slab", trimmed, "a warm one", None),
        row(f"Create, fill, free 64 MiB, the first {CYCLES} times", cycled, "a plain copy", 1.2),
        row(f"The same, after {create.WARM_UP_CYCLES:,} more", used, "a plain copy", None),
    ]
