"""Moves 1 GiB between two brokers over loopback TCP, in turns with iperf3, and prints both rates."""

from __future__ import annotations

import json
import shutil
import socket
import statistics
import subprocess
import sys
import time

import numpy as np

import boltmem
from brokers import BrokerProcess, eventually, peer_of

SIZE = 1 << 30
WARM_UPS = 2
ROUNDS = 7
LEAST_RATIO = 0.7


def iperf3_rate() -> float:
    """One stream, as its receiver counts it, in bytes a second."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    listen = ["iperf3", "--server", "--one-off", "--bind", "127.0.0.1", "--port", port]
    send = ["iperf3", "--client", "127.0.0.1", "--port", port, "--bytes", str(SIZE), "--json"]

    def attempt() -> float:
        report = json.loads(subprocess.run(send, capture_output=True, timeout=120, check=False).stdout)
        return 0 if "error" in report else float(report["end"]["sum_received"]["bits_per_second"]) / 8

    with subprocess.Popen(listen, stdout=subprocess.DEVNULL) as server:
        try:
            return eventually(attempt, "iperf3 to listen")
        finally:
            server.kill()


def boltmem_rate(receiver: boltmem.Broker, source: boltmem.Region, destination: boltmem.Region) -> float:
    """A pull, so that the time runs at the receiver, from the request until every byte is in place and checked."""
    destination.numpy()[:] = 0
    start = time.perf_counter()
    transfer = receiver.pull(source.id, "sender", destination, transport="tcp").wait()
    seconds = time.perf_counter() - start
    if transfer.transport != "tcp" or not np.array_equal(destination.numpy(), source.numpy()):
        sys.exit("The transfer gave wrong bytes, or did not use TCP.")
    return SIZE / seconds


def measure(sender: boltmem.Broker, receiver: boltmem.Broker) -> tuple[list[float], list[float]]:
    source = sender.create(shape=(SIZE // 8,), dtype="uint64")
    source.numpy()[:] = np.random.default_rng(1).integers(1 << 63, size=SIZE // 8, dtype="uint64")
    destination = receiver.create(shape=(SIZE // 8,), dtype="uint64")
    rounds = [(boltmem_rate(receiver, source, destination), iperf3_rate()) for _ in range(WARM_UPS + ROUNDS)]
    return [ours for ours, _ in rounds[WARM_UPS:]], [theirs for _, theirs in rounds[WARM_UPS:]]


def main() -> int:
    if shutil.which("iperf3") is None:
        sys.exit("The benchmark needs iperf3: apt-get install iperf3, or brew install iperf3.")
    settings = {"boltmem.capacity": SIZE, "boltmem.rdma.enabled": "false"}
    with (
        BrokerProcess("sender", settings, jvm_options=()) as first,
        peer_of(first, "receiver", settings, jvm_options=()) as second,
        boltmem.connect(first.url) as sender,
        boltmem.connect(second.url) as receiver,
    ):
        ours, theirs = measure(sender, receiver)

    print(f"1 GiB over loopback TCP; median of {ROUNDS} rounds taken in turns, and the range")
    for name, rates in (("boltmem", ours), ("iperf3", theirs)):
        low, median, high = (rate / 1e9 for rate in (min(rates), statistics.median(rates), max(rates)))
        print(f"  {name:8} {median:5.2f} GB/s  ({low:.2f} to {high:.2f})")
    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"  ratio    {ratio:5.2f}       (the target is at least {LEAST_RATIO})")
    return 0 if ratio >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
