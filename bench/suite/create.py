"""Create, fill and free from Python, beside a plain copy and Apache Arrow's Plasma store."""

from __future__ import annotations

import contextlib
import functools
import importlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import boltmem
from brokers import eventually
from harness import rig
from harness.rig import GIB, MIB, Bytes
from harness.rows import MissingPeerError, Row, Target, WrongBytesError, in_turns

CYCLES_BY_SIZE = {MIB: 1000, 64 * MIB: 6, GIB: 1}
ROUNDS = 7
WARM_UP_CYCLES = 20_000

Fill = Callable[[Bytes], None]
Cycle = Callable[[int, Fill], None]


@contextlib.contextmanager
def plasma_store() -> Iterator[Cycle]:
    warnings.filterwarnings("ignore", "Plasma is deprecated")
    try:
        plasma: Any = importlib.import_module("pyarrow.plasma")
    except ImportError:
        raise MissingPeerError("Plasma needs pyarrow 11, which tools/bench-peers installs with micromamba.") from None
    ids = (plasma.ObjectID(number.to_bytes(20, "big")) for number in itertools.count())

    def cycle(size: int, fill: Fill) -> None:
        object_id = next(ids)
        fill(np.frombuffer(client.create(object_id, size), np.uint8))
        client.seal(object_id)  # Only a sealed object can be deleted.
        client.delete([object_id])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plasma")
        command = [str(Path(sys.executable).with_name("plasma-store-server")), "-m", str(2 * GIB), "-s", str(path)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                eventually(path.exists, "Plasma to listen")
                client = plasma.connect(str(path))
                yield cycle
            finally:
                server.terminate()


def boltmem_cycle(broker: boltmem.Broker, zeroed: bool, size: int, fill: Fill) -> None:
    region = broker.create(size, zeroed=zeroed)
    fill(region.numpy())
    region.delete()


def sample(cycle: Cycle, size: int, source: Bytes, *, zeroed: bool = False) -> float:
    """The timed cycles follow a checked one at once, so there is no quiet time in which to zero freed memory."""
    parts = itertools.cycle(source.reshape(-1, size))

    def fill_and_check(memory: Bytes) -> None:
        if zeroed and memory.view(np.uint64).any():
            raise WrongBytesError("a new region is not zero.")
        memory[:] = part = next(parts)
        rig.check_equal(memory, part, "a filled region")

    def fill(memory: Bytes) -> None:
        memory[:] = next(parts)

    cycle(size, fill_and_check)
    return statistics.median(rig.seconds(lambda: cycle(size, fill)) for _ in range(CYCLES_BY_SIZE[size]))


def measure() -> list[Row]:
    with plasma_store() as plasma, rig.broker("create", {"boltmem.capacity": GIB}) as broker:
        source = rig.fill_distinct(np.empty(GIB, np.uint8))
        warm = np.ones(GIB, np.uint8)
        unzeroed, zeroed = (functools.partial(boltmem_cycle, broker, each) for each in (False, True))
        for _ in range(WARM_UP_CYCLES):
            unzeroed(MIB, lambda _: None)

        rows = []
        for size in CYCLES_BY_SIZE:
            contenders = {
                "copy": functools.partial(sample, lambda size, fill: fill(warm[:size]), size, source),
                "plasma": functools.partial(sample, plasma, size, source),
                "unzeroed": functools.partial(sample, unzeroed, size, source),
                "zeroed": functools.partial(sample, zeroed, size, source, zeroed=True),
            }
            rows += rows_for(size, in_turns(contenders, ROUNDS, warm_ups=1))
        return rows


def rows_for(size: int, times: dict[str, list[float]]) -> list[Row]:
    work = f"Create, fill, free {'1 GiB' if size == GIB else f'{size // MIB} MiB'}"
    if size == MIB:
        return [
            Row(work, "s", times["unzeroed"], "Plasma", times["plasma"], Target("at most", 0.7)),
            Row(f"{work}, zeroed", "s", times["zeroed"], "Plasma, not zeroed", times["plasma"]),
            Row(work, "s", times["unzeroed"], "a plain copy", times["copy"]),
        ]
    return [
        Row(work, "s", times["unzeroed"], "a plain copy", times["copy"], Target("at most", 1.2)),
        Row(f"{work}, zeroed", "s", times["zeroed"], "a plain copy", times["copy"], Target("at most", 1.6)),
        Row(work, "s", times["unzeroed"], "Plasma", times["plasma"]),
    ]
