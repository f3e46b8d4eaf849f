"""A broker's polite stop, during which no worker's view may change."""

from __future__ import annotations

import contextlib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import boltmem

from .checks import ViolationError, check_bytes
from .faults import Context

_KEEPERS = 100
_REUSERS = 16
_BYTES = 256 << 10
_EXIT_SECONDS = 10
_STUCK_STATUS = 1


def terminate_broker(context: Context, node: str) -> None:
    """Many connections keep a view each, while others ask for memory of that size until the last moment."""
    cluster = context.cluster
    process = cluster.brokers[node].process
    pattern = np.random.default_rng(0).integers(1, 256, _BYTES, np.uint8)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(cluster.connect(node)) for _ in range(_KEEPERS + _REUSERS)]
        context.rng.shuffle(connections)
        views = [connection.create(_BYTES).numpy(dtype="uint8") for connection in connections[:_KEEPERS]]
        for view in views:
            view[:] = pattern
        with ThreadPoolExecutor(_REUSERS) as threads, context.results.away(node), cluster.replacing(node):
            reusers = threads.map(_reuse_memory, connections[_KEEPERS:])
            time.sleep(context.rng.uniform(0.1, 0.5))
            start = time.monotonic()
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
            status = process.returncode
            context.results.measure("SIGTERM until exit", time.monotonic() - start)
        if status in (None, _STUCK_STATUS):
            raise ViolationError(f"{_EXIT_SECONDS} s after SIGTERM, the exit status of {node} was {status}.")
        if not sum(reusers):
            raise ViolationError(f"{node} made no region for those that were to reuse its memory.")
        for view in views:
            check_bytes(f"After SIGTERM, a view of {node}'s memory", view, pattern)


def _reuse_memory(connection: boltmem.Broker) -> int:
    """Returns how many regions it got before the broker went."""
    count = 0
    with contextlib.suppress(boltmem.BrokerUnreachableError, boltmem.ShuttingDownError):
        while True:
            connection.create(_BYTES).delete()
            count += 1
    return count
