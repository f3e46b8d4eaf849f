"""A worker's connections and regions, with the bytes that each region should have."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import boltmem

from .checks import Bytes, ViolationError, check_bytes
from .scenario import Scenario

MAX_BYTES = 20 << 20
CACHE_IDENTITY = {"model": "chaos"}
_CALL_SECONDS = 40
_MAX_GUARDS = 12
_GUARD_SECONDS = 2.0
_EXPIRY_GRACE_SECONDS = 0.8
_BROKER_GONE = (boltmem.BrokerUnreachableError, boltmem.ShuttingDownError)


@dataclass(eq=False)
class Buffer:
    region: boltmem.Region
    view: Bytes
    expected: Bytes

    def check(self, role: str) -> None:
        check_bytes(f"{role} {self.region!r} at {self.region.info['handle']}", self.view, self.expected)


class Workspace:
    def __init__(self, addresses: dict[str, list[str]], scenario: Scenario) -> None:
        self.nodes = sorted(addresses)
        self.scenario = scenario
        self.copies: list[tuple[str, str]] = []
        """The nodes and names of regions that this scenario's transfers may have made."""
        self._addresses = addresses
        self._connections: dict[str, boltmem.Broker] = {}
        self._caches: dict[tuple[str, bool], tuple[boltmem.Broker, boltmem.PrefixCache]] = {}
        self._buffers: list[Buffer] = []
        self._guards: list[tuple[float, str, Buffer]] = []
        self._noise = np.frombuffer(
            np.random.default_rng(scenario.rng.getrandbits(64)).bytes(MAX_BYTES + (1 << 20)), "u1"
        )

    def on(self, node: str) -> boltmem.Broker:
        if node not in self._connections:
            self._connections[node] = self._connect(node, local=True)
        return self._connections[node]

    def cache_on(self, node: str, *, local: bool) -> boltmem.PrefixCache:
        """It is never replaced, since it must find a restarted broker by itself."""
        if (node, local) not in self._caches:
            connection = self._connect(node, local=local)
            self._caches[node, local] = connection, connection.prefix_cache(CACHE_IDENTITY, chunk_tokens=1)
        return self._caches[node, local][1]

    def noise(self, size: int) -> Bytes:
        start = self.scenario.rng.randrange(len(self._noise) - size)
        return self._noise[start : start + size]

    def create(self, node: str, size: int, *, name: str | None = None, ttl_seconds: int | None = None) -> Buffer:
        """A new region, filled with noise, which is deleted when the scenario ends."""
        self.scenario.nodes.add(node)
        zeroed = self.scenario.rng.random() < 0.5
        with self.scenario.operation("create", node, f"{size} bytes, ttl {ttl_seconds}"):
            region = self.on(node).create(size, name=name, ttl_seconds=ttl_seconds, zeroed=zeroed)
        buffer = Buffer(region, np.zeros(0, np.uint8), np.zeros(0, np.uint8))
        self._buffers.append(buffer)
        buffer.view = region.numpy(dtype="uint8")
        if zeroed and buffer.view.any():
            check_bytes(f"The new {region!r}", buffer.view, np.zeros(size, np.uint8))
        self.fill(buffer)
        return buffer

    def fill(self, buffer: Buffer) -> None:
        with self.scenario.operation("write", buffer.region.node, buffer.region.id):
            buffer.view[:] = buffer.expected = self.noise(len(buffer.view))

    def delete(self, buffer: Buffer, *, keep_view: bool = False) -> None:
        if not keep_view:
            buffer.view = buffer.expected = np.zeros(0, np.uint8)
        with (
            contextlib.suppress(boltmem.RegionNotFoundError, boltmem.RegionGoneError),
            self.scenario.operation("delete", buffer.region.node, buffer.region.id),
        ):
            buffer.region.delete()

    def forget(self, buffer: Buffer) -> None:
        """Deletes it and drops its view, so that only the broker's own holds keep its bytes from reuse."""
        self._buffers.remove(buffer)
        self.delete(buffer)

    def guard(self, buffer: Buffer, why: str) -> None:
        """Keeps it past the scenario, and checks later that nothing has changed it."""
        self._buffers.remove(buffer)
        self._guards.append((time.monotonic(), why, buffer))

    def tidy(self) -> None:
        """Goes on after an error, so that a dead broker does not keep regions on the others."""
        while self._guards and (
            len(self._guards) > _MAX_GUARDS or time.monotonic() - self._guards[0][0] > _GUARD_SECONDS
        ):
            self._retire_guard()
        while self._buffers:
            with self._noting_errors():
                self.delete(self._buffers.pop())
        while self.copies:
            node, name = self.copies.pop()
            with self._noting_errors(), contextlib.suppress(boltmem.RegionNotFoundError):
                self.on(node).delete(name)

    def drop_dead_connections(self) -> None:
        for node, connection in list(self._connections.items()):
            try:
                connection.node()
            except _BROKER_GONE:
                self._connections.pop(node).close()

    def close(self) -> None:
        while self._guards:
            self._retire_guard()
        self.tidy()
        while self._connections:
            self._connections.popitem()[1].close()
        while self._caches:
            self._caches.popitem()[1][0].close()

    def _connect(self, node: str, *, local: bool) -> boltmem.Broker:
        url, socket = self._addresses[node]
        return boltmem.connect(url, socket=socket, local=local, timeout=_CALL_SECONDS)

    def _retire_guard(self) -> None:
        since, why, buffer = self._guards.pop(0)
        buffer.check(f"The guard ({why})")
        self.scenario.counts[f"guard {why}"] += 1
        region = buffer.region
        # Its broker may have been killed long ago.
        with contextlib.suppress(*_BROKER_GONE, boltmem.ClosedError, boltmem.NotLocalError):
            if why == "expired" and time.monotonic() - since > 1 + _EXPIRY_GRACE_SECONDS:
                self._await_expiry(region)
            self.delete(buffer)

    def _await_expiry(self, region: boltmem.Region) -> None:
        with (
            contextlib.suppress(boltmem.RegionNotFoundError, boltmem.RegionGoneError),
            self.scenario.operation("expire", region.node, region.id),
        ):
            region.wait(signal=1, timeout=_CALL_SECONDS)
            raise ViolationError(f"{region!r} got a signal that nobody gave.")

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except boltmem.ClosedError:
            pass  # Its connection was dropped as dead.
        except boltmem.BoltmemError as error:
            self.scenario.failed(error)
