"""Shows how links add up, on simulated Thunderbolt cables of a fixed rate. These are ratios, not Thunderbolt's speed.

The node `fast` has two cables to n0. The nodes n0, n1, n2 and n3 are a chain, with one cable between each two.
"""

from __future__ import annotations

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import boltmem
from brokers import BrokerProcess, eventually
from harness import rig
from simulator import SimulatedMac, cables_up

SIZE = 256 << 20
CABLE_RATE = 100_000_000
ROUNDS = 5
MIN_STRIPING_GAIN = 1.8
MAX_CHAIN_COST = 1.3
CABLES = [("n0", "fast"), ("n0", "fast"), ("n0", "n1"), ("n1", "n2"), ("n2", "n3")]
NODES = ["n0", "fast", "n1", "n2", "n3"]


def simulated_mac(folder: Path, node: str) -> SimulatedMac:
    ports = [
        f"port rdma_en{cable} cable=c{cable} ip=10.77.{cable}.{ends.index(node) + 1} rate={CABLE_RATE}"
        for cable, ends in enumerate(CABLES)
        if node in ends
    ]
    return SimulatedMac(folder / node, folder / "fabric", ports)


@contextlib.contextmanager
def cluster() -> Iterator[dict[str, boltmem.Broker]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "fabric").mkdir()
        started: dict[str, BrokerProcess] = {}
        for node in NODES:
            earlier = {first for first, second in CABLES if second == node}
            settings = {
                "boltmem.capacity": 2 * SIZE,
                "boltmem.slab-size": 2 * SIZE,
                "boltmem.rdma.library": simulated_mac(folder, node).library,
                "boltmem.peers": ",".join(f"127.0.0.1:{started[peer].get('/node')['peerPort']}" for peer in earlier),
            }
            started[node] = stack.enter_context(BrokerProcess(node, settings))
        eventually(lambda: cables_up(started["n0"]) == len(CABLES), "every cable to be up")
        yield {node: stack.enter_context(boltmem.connect(broker.url)) for node, broker in started.items()}


def seconds_to_reach(brokers: dict[str, boltmem.Broker], source: boltmem.Region, nodes: list[str]) -> float:
    """One node gets a plain push, and several a broadcast. Each node's bytes are checked afterwards."""
    start = time.perf_counter()
    if len(nodes) == 1:
        brokers["n0"].push(source, nodes[0], transport="rdma", seal=True).wait()
    else:
        brokers["n0"].push_to_all(source, nodes, transport="rdma").wait()
    seconds = time.perf_counter() - start
    for node in nodes:
        copy = brokers[node].open("weights", sealed=True)
        rig.check_equal(copy.numpy(), source.numpy(), f"The copy on {node}")
        copy.delete()
    return seconds


def main() -> int:
    works = {
        "one cable": ["n1"],
        "two cables": ["fast"],
        "three nodes in a chain": ["n1", "n2", "n3"],
        "two relays": ["n3"],
    }
    with cluster() as brokers:
        source = brokers["n0"].create(SIZE, name="weights")
        rig.fill_distinct(source.numpy())
        source.seal()
        rounds = [
            {name: seconds_to_reach(brokers, source, nodes) for name, nodes in works.items()} for _ in range(1 + ROUNDS)
        ]
    median = {name: statistics.median(each[name] for each in rounds[1:]) for name in works}

    print(f"{SIZE >> 20} MiB over simulated cables of {CABLE_RATE / 1e6:.0f} MB/s; median of {ROUNDS} rounds in turns")
    for name, seconds in median.items():
        print(f"  {name:24} {seconds:5.2f} s  {seconds / median['one cable']:5.2f} of one cable's time")
    gain = median["one cable"] / median["two cables"]
    cost = median["three nodes in a chain"] / median["one cable"]
    print(f"  two cables give {gain:.2f} times one (the target is at least {MIN_STRIPING_GAIN})")
    print(f"  three nodes take {cost:.2f} times one (the target is at most {MAX_CHAIN_COST})")
    return 0 if gain >= MIN_STRIPING_GAIN and cost <= MAX_CHAIN_COST else 1


if __name__ == "__main__":
    sys.exit(main())
