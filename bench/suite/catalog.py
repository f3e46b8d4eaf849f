"""Create and lookup with 100,000 live regions, beside the same with 1,000."""

from __future__ import annotations

import functools
import random
import statistics

import boltmem
from harness import rig
from harness.rig import GIB, KIB
from harness.rows import Row, Target, WrongBytesError, in_turns

FEW, MANY = 1000, 100_000
CALLS = 2000
ROUNDS = 7
SIZE = 16 * KIB
SETTINGS = {"boltmem.capacity": 4 * GIB}


def populate(broker: boltmem.Broker, count: int) -> None:
    """Leaves a hole after every second region, so that the free list is long too. Both brokers do as much work."""
    holes = []
    for number in range(MANY):
        region = broker.create(SIZE, name=f"live-{number}", ttl_seconds=3600)
        region.close()
        if number >= count:
            region.delete()
        elif number % 2:
            holes.append(broker.create(SIZE))
    for hole in holes:
        hole.delete()


def create(broker: boltmem.Broker) -> float:
    return statistics.median(
        rig.seconds(lambda: broker.create(SIZE, name="new", ttl_seconds=60).delete()) for _ in range(CALLS)
    )


def look_up(broker: boltmem.Broker, count: int) -> float:
    def open_one() -> None:
        name = f"live-{random.randrange(count)}"
        with broker.open(name) as region:
            if region.name != name:
                raise WrongBytesError(f"the name {name} led to {region}.")

    return statistics.median(rig.seconds(open_one) for _ in range(CALLS))


def measure() -> list[Row]:
    with rig.broker("few", SETTINGS) as few, rig.broker("many", SETTINGS) as many:
        contenders = {}
        for broker, count in ((few, FEW), (many, MANY)):
            populate(broker, count)
            contenders[f"create {count}"] = functools.partial(create, broker)
            contenders[f"look up {count}"] = functools.partial(look_up, broker, count)
        times = in_turns(contenders, ROUNDS, warm_ups=3)

    return [
        Row(f"{work} among {MANY:,}", "s", times[f"{name} {MANY}"], f"among {FEW:,}", times[f"{name} {FEW}"], target)
        for name, work in (("create", "Create and delete"), ("look up", "Open by name"))
        for target in [Target("at most", 1.5)]
    ]
