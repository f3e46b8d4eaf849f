"""A start that adopts 8 GiB beside an empty one, and what recording costs a create and a delete."""

from __future__ import annotations

import functools
import statistics
import time
from pathlib import Path

import boltmem
from brokers import BrokerProcess
from harness import rig
from harness.rig import GIB, KIB
from harness.rows import Row, Target, WrongBytesError, in_turns

REGIONS = 10_000
SIZE = 848 * KIB
ROUNDS = 7
CALLS = 3000
KEEPING = {**rig.NO_RDMA, "boltmem.capacity": 9 * GIB, "boltmem.restart.keep-regions": "true"}


def serve_again(process: BrokerProcess, regions: int) -> float:
    """From the start of the process to the first answer."""
    slabs = slab_files(process)
    process.kill()
    start = time.perf_counter()
    served = process.start().ready().get("/node")["regions"]
    seconds = time.perf_counter() - start
    if served != regions or slab_files(process) != slabs:
        raise WrongBytesError(f"{served} of {regions} regions came back, or not in the same memory.")
    return seconds


def slab_files(process: BrokerProcess) -> set[str]:
    """The inodes of its mappings of more than 64 MiB, which its record does not reach."""
    rows = [
        line.split() for line in Path(f"/proc/{process.process.pid}/maps").read_text().splitlines() if "memfd" in line
    ]
    return {row[4] for row in rows if int(row[0].split("-")[1], 16) - int(row[0].split("-")[0], 16) > GIB // 16}


def create_and_delete(broker: boltmem.Broker) -> float:
    return statistics.median(rig.seconds(lambda: broker.create(16 * KIB).delete()) for _ in range(CALLS))


def measure_start() -> Row:
    # One broker's warm-up would slow the other's start, and make an empty slab, which no restart keeps.
    settings = {**KEEPING, "boltmem.warm-up": "false"}
    with (
        BrokerProcess("full", settings, jvm_options=()) as full,
        BrokerProcess("bare", settings, jvm_options=()) as bare,
    ):
        with boltmem.connect(full.url) as broker:
            for number in range(REGIONS):
                with broker.create(SIZE, name=f"kept-{number}") as region:
                    region.numpy()[:] = number % 251
                    region.keep()
        # The least region, or its keeper would exit, and each start would pay for a new one.
        with boltmem.connect(bare.url) as broker:
            broker.create(1).keep()
        contenders = {
            "full": functools.partial(serve_again, full, REGIONS),
            "bare": functools.partial(serve_again, bare, 1),
        }
        times = in_turns(contenders, ROUNDS, warm_ups=0)
        with boltmem.connect(full.url) as broker:
            if any((broker.open(f"kept-{number}").numpy() != number % 251).any() for number in range(REGIONS)):
                raise WrongBytesError("an adopted region has other bytes.")
    one_more = Target("at most", 1 + 1 / statistics.median(times["bare"]))
    return Row(
        f"Start, and adopt 8 GiB in {REGIONS:,} regions", "s", times["full"], "one byte", times["bare"], one_more
    )


def measure() -> list[Row]:
    with rig.broker("on", KEEPING) as on, rig.broker("off", {"boltmem.capacity": 9 * GIB}) as off:
        contenders = {"on": functools.partial(create_and_delete, on), "off": functools.partial(create_and_delete, off)}
        times = in_turns(contenders, 3 * ROUNDS, warm_ups=8)
    cost = Row("Create and delete, with a keeper", "s", times["on"], "without", times["off"], Target("at most", 1.1))
    return [measure_start(), cost]
