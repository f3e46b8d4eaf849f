"""Loads a cached safetensors file, in turns with reading it into warm memory, and prints the medians and their ratio.

It starts a broker of its own from the jar, and exits with 1 if the ratio is above --max-ratio.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import boltmem
from boltmem._models.filling import THREADS
from brokers import BrokerProcess, eventually

TENSORS = 256
WARM_UPS = 2
NAME = "bench"
# The broker zeroes freed memory in the background, which would slow the next round's reads.
SETTLE_SECONDS = 1.5


def write_model(path: Path, size: int) -> None:
    length = size // TENSORS
    header = {
        f"layers.{n}": {"dtype": "F16", "shape": [length // 2], "data_offsets": [n * length, (n + 1) * length]}
        for n in range(TENSORS)
    }
    text = json.dumps(header).encode()
    random = np.random.default_rng(1)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(random.bytes(length) for _ in range(TENSORS))
        file.flush()
        os.fsync(file.fileno())  # Or the write-back would run during the rounds.


def read(path: Path, memory: memoryview, threads: int) -> None:
    share = -(-len(memory) // threads)

    def read_share(start: int) -> None:
        with path.open("rb") as file:
            file.seek(start)
            file.readinto(memory[start : start + share])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_share, range(0, len(memory), share)))


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def check_and_unload(broker: boltmem.Broker, data: memoryview) -> None:
    expected = np.frombuffer(data, np.uint8).reshape(TENSORS, -1)
    with broker.tensors(NAME) as weights:
        if not all(np.array_equal(weights[f"layers.{n}"].numpy(dtype="uint8"), expected[n]) for n in range(TENSORS)):
            sys.exit("The load gave wrong bytes.")
    broker.unload(NAME)
    eventually(lambda: broker.node()["usedBytes"] == 0, "the memory to be free")
    time.sleep(SETTLE_SECONDS)


def measure(broker: boltmem.Broker, path: Path, size: int, rounds: int) -> dict[str, list[float]]:
    memory = np.ones(path.stat().st_size, np.uint8).data
    actions: dict[str, Callable[[], object]] = {
        "read": lambda: read(path, memory, 1),
        f"read on {THREADS} threads": lambda: read(path, memory, THREADS),
        "load": lambda: broker.load_safetensors(path, name=NAME).close(),
    }
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(WARM_UPS + rounds):
        for name, action in actions.items():
            times[name].append(seconds(action))
        check_and_unload(broker, memory[-size:])
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="the size of the model")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--max-ratio", type=float, default=1.3)
    options = parser.parse_args()
    if options.mib < 1 or options.rounds < 1:
        parser.error("--mib and --rounds must be at least 1")
    size = options.mib << 20
    slab_mib = options.mib + 8  # Room for the gaps between tensors, and for the manifest.
    settings = {"boltmem.capacity": f"{slab_mib}MB", "boltmem.slab-size": f"{slab_mib}MB"}
    with (
        tempfile.TemporaryDirectory() as folder,
        BrokerProcess("bench", settings, jvm_options=()) as server,
        boltmem.connect(server.url, local=True) as broker,
    ):
        path = Path(folder, "model.safetensors")
        write_model(path, size)
        times = measure(broker, path, size, options.rounds)

    print(f"{options.mib} MiB in {TENSORS} tensors; median of {options.rounds} rounds taken in turns, and the range")
    medians = {name: statistics.median(each[WARM_UPS:]) for name, each in times.items()}
    for name, each in times.items():
        print(f"  {name:26}{medians[name]:7.3f} s  ({min(each[WARM_UPS:]):.3f} to {max(each[WARM_UPS:]):.3f})")
    print(f"  {'first load':26}{times['load'][0]:7.3f} s  (once: it also makes and maps the slab)")
    load = medians.pop("load")
    for name, median in medians.items():
        target = f"    (the target is at most {options.max_ratio})" if name == "read" else ""
        print(f"  {'load / ' + name:26}{load / median:7.2f}{target}")
    return 0 if load / medians["read"] <= options.max_ratio else 1


if __name__ == "__main__":
    sys.exit(main())
