"""Mooncake's Transfer Engine and NIXL over TCP, each between two processes with memory that is registered already."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, Protocol

import numpy as np

from harness import namespace, rig
from harness.rig import GIB, Bytes
from harness.rows import MissingPeerError, WrongBytesError
from suite import tcp_work
from suite.tcp_work import Segments

DIRECTIONS = ("write", "read")


class Engine(Protocol):
    def __init__(self, name: str, memory: Bytes) -> None: ...

    def address(self) -> Any:
        """What the other end needs to reach this one."""

    def connect(self, address: Any) -> None: ...

    def move(self, direction: str, segments: Segments) -> None:
        """Its columns are addresses: here, at the other end, and the length. Returns once the bytes are in place."""


class Mooncake:
    def __init__(self, name: str, memory: Bytes) -> None:
        self._engine = importlib.import_module("mooncake.engine").TransferEngine()
        self._check(self._engine.initialize("127.0.0.1", "P2PHANDSHAKE", "tcp", ""))
        self._check(self._engine.register_memory(memory.ctypes.data, len(memory)))

    def address(self) -> Any:
        return f"127.0.0.1:{self._engine.get_rpc_port()}"

    def connect(self, address: Any) -> None:
        self._other = address

    def move(self, direction: str, segments: Segments) -> None:
        self._check(getattr(self._engine, f"batch_transfer_sync_{direction}")(self._other, *segments.T.tolist()))

    @staticmethod
    def _check(status: int) -> None:
        if status:
            raise RuntimeError(f"Mooncake gave {status}.")


class Nixl:
    def __init__(self, name: str, memory: Bytes) -> None:
        nixl = importlib.import_module("nixl")
        # The initiator polls by itself. A second thread there would take a core, and halve the rate.
        self._agent = nixl.nixl_agent(name, nixl.nixl_agent_config(enable_prog_thread=name == "target"))
        self._agent.register_memory([(memory.ctypes.data, len(memory), 0, "")], "DRAM")

    def address(self) -> Any:
        return self._agent.get_agent_metadata()

    def connect(self, address: Any) -> None:
        self._other = self._agent.add_remote_agent(address)

    def move(self, direction: str, segments: Segments) -> None:
        agent, devices = self._agent, np.zeros(len(segments), np.int64)
        here, there = (
            agent.get_xfer_descs(np.stack([segments[:, side], segments[:, 2], devices], axis=1), "DRAM")
            for side in (0, 1)
        )
        request = agent.initialize_xfer(direction.upper(), here, there, self._other)
        state = agent.transfer(request)
        while state == "PROC":
            state = agent.check_xfer_state(request)
        if state != "DONE":
            raise RuntimeError(f"NIXL gave {state}.")
        agent.release_xfer_handle(request)


ENGINES: dict[str, type[Engine]] = {"Mooncake": Mooncake, "NIXL": Nixl}
_SETTINGS = {
    "UCX_TLS": "tcp",
    "UCX_NET_DEVICES": "lo",
    "UCX_TCP_TX_SEG_SIZE": "1m",
    "UCX_TCP_RX_SEG_SIZE": "1m",
    "MC_FORCE_TCP": "1",
    "MC_TCP_SLICE_SIZE": "1048576",
    # By default it refuses a batch of 32,768.
    "MC_TCP_MAX_QUEUED_TRANSFERS_PER_PEER": "65535",
    "MC_TCP_MAX_PENDING_ADMISSIONS_PER_PEER": "65535",
    "MC_TCP_ADMISSION_TIMEOUT_MS": "60000",
}
"""The best that were found. More connections or threads, and cutting a transfer up, gave nothing."""


def check_installed() -> None:
    if not all(map(importlib.util.find_spec, ("mooncake", "nixl"))):
        raise MissingPeerError("It needs Mooncake and NIXL, which tools/bench-peers installs on Linux.")
    namespace.check("Mooncake and NIXL")


@contextlib.contextmanager
def running(engine: str) -> Iterator[Callable[[str, str], float]]:
    """Yields a function that does one of `tcp_work.WORKS` in one of the DIRECTIONS, and gives its rate."""
    with namespace.running(__name__, engine) as ask:
        ask(f"write {tcp_work.WHOLE}")  # So that no other contender runs while it starts.
        yield lambda direction, work: ask(f"{direction} {work}")


class _End:
    """One process's memory: the half that it sends, and then the half that it receives into."""

    def __init__(self, engine: str, name: str, other: Connection) -> None:
        memory = np.zeros(2 * GIB, np.uint8)
        self.sent, self.received = np.split(memory, 2)
        rig.fill_distinct(self.sent)
        self.engine = ENGINES[engine](name, memory)
        other.send((self.engine.address(), memory.ctypes.data))
        address, self.start_there = other.recv()
        self.engine.connect(address)


def _be_target(engine: str, initiator: Connection) -> None:
    end = _End(engine, "target", initiator)
    while True:
        tcp_work.spoil(end.received)
        initiator.send(None)
        tcp_work.check(initiator.recv(), end.received, end.sent)


def _prepare(engine: str) -> Callable[[str], float]:
    os.environ.update(_SETTINGS)
    target, its_end = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=_be_target, args=(engine, its_end), daemon=True).start()
    its_end.close()
    end = _End(engine, "initiator", target)
    target.recv()

    def rate(request: str) -> float:
        direction, work = request.split(" ", 1)
        here, there = end.sent.ctypes.data, end.start_there
        writes = direction == "write"
        columns, starts = ([0, 1, 2], [here, there + GIB, 0]) if writes else ([1, 0, 2], [here + GIB, there, 0])
        plan = [segments[:, columns] + starts for segments in tcp_work.transfers(work)]
        tcp_work.spoil(end.received)
        start = time.perf_counter()
        for segments in plan:
            end.engine.move(direction, segments)
        seconds = time.perf_counter() - start
        if not writes:
            tcp_work.check(work, end.received, end.sent)
        else:
            target.send(work)
            try:
                target.recv()
            except EOFError:
                raise WrongBytesError(f"{engine} wrote other bytes.") from None
        return GIB / seconds

    return rate


if __name__ == "__main__":
    namespace.serve(functools.partial(_prepare, sys.argv[1]))
