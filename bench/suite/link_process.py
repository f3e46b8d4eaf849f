"""What the link processes cost, on a simulated Thunderbolt cable that moves no payload, beside a bare CRC32C pass.

Two real brokers run a real transfer, with every post, poll, credit and check, within Apple's limits. The destination
holds the right bytes beforehand, so the receiver's check passes for real; with one bit changed, it must fail.

This shows the rate that boltmem's own work allows. It shows nothing of a cable, of Apple's library or of the memory
traffic of real DMA. Both ends run here, so the second row sets it beside two passes at once: what the machine allows.
"""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boltmem
from brokers import BrokerProcess, eventually, peer_of
from harness import rig
from harness.java_rounds import compile_program, rounds_of
from harness.rows import Row, Target, WrongBytesError, in_turns
from simulator import SimulatedMac, cabled_pair, cables_up

SIZE = 1 << 30
# Code that runs once a batch is compiled only after thousands of them, and the compilers share the timed cores.
WARM_UP_PULLS = 250
ROUNDS = 21
WORK = "Link processes, 1 GiB, simulated wire that moves nothing (boltmem's own cost, not a Thunderbolt figure)"
BARE_CRC = "dev.boltmem.bench.BareCrc"


@contextlib.contextmanager
def cabled_brokers(macs: list[SimulatedMac]) -> Iterator[tuple[BrokerProcess, BrokerProcess]]:
    sending, receiving = ({"boltmem.rdma.library": mac.library, "boltmem.capacity": SIZE} for mac in macs)
    with (
        BrokerProcess("sender", sending, jvm_options=()) as sender,
        peer_of(sender, "receiver", receiving, jvm_options=()) as receiver,
    ):
        eventually(lambda: cables_up(sender) and cables_up(receiver), "the simulated cable to be up")
        yield sender, receiver


def measure() -> list[Row]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        class_path = compile_program(BARE_CRC, folder / "java")
        macs = cabled_pair(folder)
        sender, receiver = (
            stack.enter_context(boltmem.connect(broker.url)) for broker in stack.enter_context(cabled_brokers(macs))
        )
        source, destination = (broker.create(SIZE) for broker in (sender, receiver))
        rig.fill_distinct(source.numpy())
        sum_source, sum_destination = (
            stack.enter_context(rounds_of(["-cp", class_path, BARE_CRC, broker.url, region.id], folder / region.id))
            for broker, region in ((sender, source), (receiver, destination))
        )
        beside = stack.enter_context(ThreadPoolExecutor(1))

        def two_passes_rate() -> float:
            other = beside.submit(sum_source)
            return SIZE / max(sum_destination(), other.result())

        def pull_rate() -> float:
            """As the receiving broker times it, from accepting the transfer to its last check."""
            pull = receiver.pull(source.id, "sender", destination, transport="rdma", wait=60).wait()
            return SIZE / (pull.duration_ms / 1000)

        pull_rate()
        rig.check_equal(destination.numpy(), source.numpy(), "What the simulated cable delivered")
        # Keep-alives, which are one frame of fresh bytes, must still arrive.
        macs[0].set_fault("rdma_en2", "hollow above=4096")
        for _ in range(WARM_UP_PULLS):
            pull_rate()
        contenders = {"ours": pull_rate, "one": lambda: SIZE / sum_destination(), "two": two_passes_rate}
        rates = in_turns(contenders, ROUNDS, warm_ups=2)

        destination.numpy()[-1] ^= 1
        try:
            pull_rate()
        except boltmem.ChecksumMismatchError:
            return [
                Row(WORK, "B/s", rates["ours"], "one bare CRC32C pass", rates["one"], Target("at least", 0.85)),
                Row("The same", "B/s", rates["ours"], "a bare pass at each end at once", rates["two"]),
            ]
        raise WrongBytesError("A changed bit went unnoticed: the wire moved payload, or the receiver did not check.")
