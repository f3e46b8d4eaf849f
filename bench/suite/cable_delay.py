"""What a slow listed address, such as one on Wi-Fi, costs a simulated cable. It is not a Thunderbolt figure.

The wire moves no payload, as in link_process, so it is about as fast as a real one and as soon short of credit.
"""

from __future__ import annotations

import contextlib
import tempfile
import time
from pathlib import Path

import boltmem
from brokers import BrokerProcess, eventually
from forwarder import forwarding
from harness import rig
from harness.rows import Row, Target, in_turns
from simulator import SimulatedMac, cables_up

SIZE = 1 << 30
ROUND_TRIP_SECONDS = 0.003
WARM_UP_PULLS, ROUNDS = 100, 15


def compare(work: str, addresses: tuple[str, str], target: Target | None) -> Row:
    one_way = 0.0
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        macs = [SimulatedMac(folder / ip, folder / "fabric", [f"port rdma_en2 cable=a ip={ip}"]) for ip in addresses]
        receiving, sending = ({"boltmem.rdma.library": mac.library, "boltmem.capacity": SIZE} for mac in macs)
        far = stack.enter_context(BrokerProcess("sender", sending, jvm_options=()))
        port = far.get("/node")["peerPort"]
        listed = stack.enter_context(forwarding(port, lambda _: time.sleep(one_way)))
        stack.enter_context(forwarding(port, lambda _: None, at=("127.0.0.2", port)))
        receiving["boltmem.peers"] = f"127.0.0.1:{listed}"
        near = stack.enter_context(BrokerProcess("receiver", receiving, jvm_options=()))
        eventually(lambda: cables_up(near) and cables_up(far), "the simulated cable to be up")
        sender, receiver = (stack.enter_context(boltmem.connect(broker.url)) for broker in (far, near))
        source, destination = (broker.create(SIZE) for broker in (sender, receiver))
        rig.fill_distinct(source.numpy())

        def pull_rate(round_trip: float) -> float:
            nonlocal one_way
            one_way = round_trip / 2
            pull = receiver.pull(source.id, "sender", destination, transport="rdma", wait=60).wait()
            return SIZE / (pull.duration_ms / 1000)

        pull_rate(ROUND_TRIP_SECONDS)
        rig.check_equal(destination.numpy(), source.numpy(), "What the simulated cable delivered")
        macs[1].set_fault("rdma_en2", "hollow above=4096")
        for _ in range(WARM_UP_PULLS):
            pull_rate(0)
        rates = in_turns({"slow": lambda: pull_rate(ROUND_TRIP_SECONDS), "quick": lambda: pull_rate(0)}, ROUNDS, 1)
    return Row(work, "B/s", rates["slow"], "With no delay", rates["quick"], target)


def measure() -> list[Row]:
    work = "1 GiB over a simulated cable, with 3 ms there and back on the listed address"
    return [
        compare(work, ("127.0.0.1", "127.0.0.2"), Target("at least", 0.9)),
        # No interface has the first address, so nothing is sent to the second.
        compare("The same, if the cable's addresses take no connection", ("10.77.0.1", "10.77.0.2"), None),
    ]
