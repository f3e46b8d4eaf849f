"""What a broker with three peers costs: processor time while idle, and memory outside its slabs under load."""

from __future__ import annotations

import contextlib
import sys
import time
from pathlib import Path

import boltmem
from brokers import BrokerProcess, peer_of
from harness import rig
from harness.rig import KIB, MIB
from harness.rows import MissingPeerError, Row, Target

SIZE = 128 * MIB
SETTINGS = {**rig.NO_RDMA, "boltmem.capacity": 2 * SIZE}
PAGES = [(offset, SIZE - 32 * KIB - offset, 32 * KIB) for offset in range(0, SIZE, 32 * KIB)]
SMALL_CALLS = 200
SMALL_TRANSFERS = 120_000
FIRST_ROUNDS = 4
IDLE_SAMPLES = 5
IDLE_SECONDS = 3
MAX_BYTES = 400e6


def processor_seconds(pid: int) -> float:
    total = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += int((thread / "schedstat").read_text().split()[0])
    return total / 1e9


def idle_cores(pid: int) -> float:
    before, start = processor_seconds(pid), time.monotonic()
    time.sleep(IDLE_SECONDS)
    return max(0.0, processor_seconds(pid) - before) / (time.monotonic() - start)


def bytes_outside_slabs(pid: int) -> float:
    """Resident memory that is not shared memory: the heap, the JVM's own, and mapped files."""
    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(fields[name].split()[0]) for name in ("RssAnon", "RssFile")) * KIB


def load(hub: boltmem.Broker, peers: list[str], rounds: int) -> None:
    """Each round sends a region to every peer, fetches it back as pages, and makes many small calls."""
    source, back = hub.create(SIZE), hub.create(SIZE)
    sent = rig.fill_distinct(source.numpy()).reshape(len(PAGES), -1)[::-1].ravel()
    for peer in peers * rounds:
        hub.push(source, peer, "copy").wait()
        hub.pull("copy", peer, back, segments=PAGES).wait()
        rig.check_equal(back.numpy(), sent, "the region that came back")
        for _ in range(SMALL_CALLS):
            hub.push(source, peer, "copy", segments=[(0, 0, 4 * KIB)], wait=5).wait()
            hub.get(source)
    source.delete()
    back.delete()


def stream_small_transfers(hub: boltmem.Broker, peer: str) -> None:
    """Each finished transfer is remembered for a while, so these fill the old generation with garbage."""
    with hub.create(4 * KIB) as source:
        for _ in range(SMALL_TRANSFERS):
            hub.push(source, peer, "small", wait=5).wait()


def measure() -> list[Row]:
    if sys.platform != "linux":
        raise MissingPeerError("It reads Linux's /proc.")
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(BrokerProcess("hub", SETTINGS, jvm_options=()))
        peers = [stack.enter_context(peer_of(process, f"peer-{number}", SETTINGS)).node for number in range(3)]
        hub, pid = stack.enter_context(boltmem.connect(process.url)), process.process.pid
        load(hub, peers, FIRST_ROUNDS)
        early = [bytes_outside_slabs(pid)]
        load(hub, peers, 9 * FIRST_ROUNDS)
        late = [bytes_outside_slabs(pid)]
        load(hub, peers, 20 * FIRST_ROUNDS)
        last = [bytes_outside_slabs(pid)]
        stream_small_transfers(hub, peers[0])
        streamed = [bytes_outside_slabs(pid)]
        idle = [idle_cores(pid) for _ in range(IDLE_SAMPLES)]

    return [
        Row("Idle with three peers", "cores", idle, "the budget", [0.02], Target("at most", 1)),
        Row("Memory outside slabs under load", "B", late, "the budget", [MAX_BYTES], Target("at most", 1)),
        Row("Memory outside slabs under load", "B", late, "at a tenth of the bytes", early, Target("at most", 1.1)),
        Row("The same at three times the bytes again", "B", last, "before", late, Target("at most", 1.1)),
        Row(f"After {SMALL_TRANSFERS:,} more of 4 KiB", "B", streamed, "the budget", [MAX_BYTES], Target("at most", 1)),
    ]
