"""Valkey and Mooncake Store, each holding 1 GiB of 32 MiB values in one process, which another reads over TCP.

Mooncake listens on every address, so both run in a network namespace, under this module as a program.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import multiprocessing
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Event
from typing import Any

import numpy as np

from brokers import eventually
from harness import namespace, rig
from harness.rig import GIB, Bytes
from harness.rows import MissingPeerError, WrongBytesError
from suite.cache_reading import ENTRIES, ENTRY

READERS = ("valkey", "valkey-bare", "mooncake")
_TIMEOUT_SECONDS = 180
_VALKEY = "127.0.0.1", 6379
_MASTER = "127.0.0.1", 50051
_NAMES = [f"entry-{number}" for number in range(ENTRIES)]


def check_installed() -> None:
    programs, modules = ("valkey-server", "mooncake_master"), ("valkey", "libvalkey", "mooncake")
    if not all(map(shutil.which, programs)) or not all(map(importlib.util.find_spec, modules)):
        raise MissingPeerError("It needs Valkey and Mooncake, which tools/bench-peers installs on Linux.")
    namespace.check("Valkey and Mooncake")


@contextlib.contextmanager
def running() -> Iterator[Callable[[str], float]]:
    """Yields a function that runs one of the READERS, and gives its rate in bytes a second."""
    with namespace.running(__name__) as ask:
        ask(READERS[0])  # So that no other contender runs while the stores start.
        yield ask


def _prepare() -> Callable[[str], float]:
    sent = rig.fill_distinct(np.empty(GIB, np.uint8))
    received = np.zeros(GIB, np.uint8)
    readers: dict[str, Callable[[], list[Any]]] = {
        "mooncake": _start_mooncake(sent, received),
        "valkey": _start_valkey(sent),
        "valkey-bare": lambda: _read_valkey_bare(received),
    }

    def rate(reader: str) -> float:
        received[::4096] ^= 0xFF
        start = time.perf_counter()
        values = readers[reader]()
        seconds = time.perf_counter() - start
        for value, piece in zip(values, np.split(sent, ENTRIES), strict=True):
            rig.check_equal(np.frombuffer(value, np.uint8), piece, "a value")
        return GIB / seconds

    return rate


def _start(command: list[str], address: tuple[str, int]) -> None:
    subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    eventually(listens, f"{command[0]} to listen")


def _start_valkey(sent: Bytes) -> Callable[[], list[Any]]:
    _start(["valkey-server", "--bind", _VALKEY[0], "--port", str(_VALKEY[1]), "--save", ""], _VALKEY)
    client = importlib.import_module("valkey").Valkey(*_VALKEY, socket_timeout=_TIMEOUT_SECONDS)
    for name, piece in zip(_NAMES, np.split(sent, ENTRIES), strict=True):
        client.set(name, piece.data)
    return lambda: [client.get(name) for name in _NAMES]


def _read_valkey_bare(received: Bytes) -> list[Any]:
    """What the server can do for a client that costs nothing."""
    pieces = np.split(received, ENTRIES)
    with socket.create_connection(_VALKEY, _TIMEOUT_SECONDS) as connection, connection.makefile("rb") as replies:
        for name, piece in zip(_NAMES, pieces, strict=True):
            connection.sendall(f"GET {name}\r\n".encode())
            if replies.readline() != b"$%d\r\n" % ENTRY or replies.readinto(piece.data) != ENTRY:
                raise WrongBytesError(f"Valkey did not send {name}.")
            replies.readline()
    return pieces


def _start_mooncake(sent: Bytes, received: Bytes) -> Callable[[], list[Any]]:
    _start(["mooncake_master", f"--rpc_port={_MASTER[1]}"], _MASTER)
    context = multiprocessing.get_context("fork")
    filled = context.Event()
    context.Process(target=_hold_in_mooncake, args=(sent, filled), daemon=True).start()
    if not filled.wait(_TIMEOUT_SECONDS):
        raise TimeoutError("Mooncake did not take the values.")
    store = _mooncake_client(segment_bytes=0)
    pieces = np.split(received, ENTRIES)
    if status := store.register_buffer(received.ctypes.data, GIB):
        raise RuntimeError(f"Mooncake's register_buffer gave {status}.")

    def read() -> list[Any]:
        sizes = store.batch_get_into(_NAMES, [piece.ctypes.data for piece in pieces], [ENTRY] * ENTRIES)
        if sizes != [ENTRY] * ENTRIES:
            raise WrongBytesError(f"Mooncake's batch_get_into gave {sizes}.")
        return pieces

    return read


def _hold_in_mooncake(sent: Bytes, filled: Event) -> None:
    store = _mooncake_client(segment_bytes=3 * GIB // 2)
    for name, piece in zip(_NAMES, np.split(sent, ENTRIES), strict=True):
        if status := store.put(name, piece.data):
            raise RuntimeError(f"Mooncake's put gave {status}.")
    filled.set()
    signal.pause()


def _mooncake_client(segment_bytes: int) -> Any:
    store = importlib.import_module("mooncake.store").MooncakeDistributedStore()
    master = f"{_MASTER[0]}:{_MASTER[1]}"
    if status := store.setup("127.0.0.1", "P2PHANDSHAKE", segment_bytes, 4 * ENTRY, "tcp", "", master):
        raise RuntimeError(f"Mooncake's setup gave {status}.")
    return store


if __name__ == "__main__":
    namespace.serve(_prepare)
