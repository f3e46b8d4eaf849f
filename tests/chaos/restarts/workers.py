"""Each worker has a ledger of what it was told, and checks it against every broker that it meets."""

from __future__ import annotations

import itertools
import random
import zlib
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import boltmem

from ..checks import Bytes, ViolationError, check_bytes

PEER = "source"
SOURCE_BYTES = 3 << 20
MODEL = "broadcast"
MODEL_BYTES = 13 << 20
"""Several of a broadcast's chunks."""
_LAYERS = 6
_MAX_REGIONS = 8
_CUT_OFF = (boltmem.BrokerUnreachableError, boltmem.ShuttingDownError, boltmem.NotLocalError)


def content(name: str, size: int) -> Bytes:
    """No byte is zero, so a part that was never written shows."""
    return np.random.default_rng(zlib.crc32(name.encode())).integers(1, 256, size, np.uint8)


@dataclass
class Promise:
    id: str
    bytes: Bytes
    sealed: bool
    signal: int
    may_be_gone: bool = False


class Worker:
    """Makes and deletes kept regions, and connects anew after each restart. It keeps some views through many."""

    def __init__(self, name: str, url: str, seed: str) -> None:
        self.name, self.url = name, url
        self.random = random.Random(seed + name)
        self.counts: Counter[str] = Counter()
        self.promises: dict[str, Promise] = {}
        self.views: deque[tuple[str, Bytes, Bytes]] = deque(maxlen=4)
        self.unanswered: dict[str, Callable[[boltmem.Region], None]] = {}
        """For each region whose making was cut off, a check of what is left."""
        self._numbers = itertools.count()
        self._broker: boltmem.Broker | None = None
        self._epoch = ""

    def connect(self) -> boltmem.Broker:
        return boltmem.connect(self.url, token="", local=True)

    def step(self) -> bool:
        """Returns False if there was no broker."""
        self.check_views()
        try:
            broker = self._broker = self._broker or self.connect()
            if (epoch := broker.node()["epoch"]) != self._epoch:
                self.audit(broker)
                self._epoch = epoch
            if len(self.promises) >= _MAX_REGIONS:
                self.delete(broker, self.random.choice(list(self.promises)))
            self.make(broker, f"{self.name}-{next(self._numbers)}")
            self.counts["operations"] += 1
        except self.excusable():
            self._epoch = ""
            self.disconnect()
            return False
        return True

    def excusable(self) -> tuple[type[Exception], ...]:
        return _CUT_OFF

    def disconnect(self) -> None:
        if self._broker is not None:
            self._broker.close()
        self._broker = None

    def check_views(self) -> None:
        for name, view, expected in self.views:
            check_bytes(f"A view of {name}", view, expected)

    def audit(self, broker: boltmem.Broker) -> None:
        found = {region.name or "": region for region in broker.regions()}
        for name, promise in list(self.promises.items()):
            if (region := found.pop(name, None)) is None and promise.may_be_gone:
                del self.promises[name]
                continue
            state = region and (region.id, region.sealed, region.signal_value, region.failure)
            if region is None or state != (promise.id, promise.sealed, promise.signal, None):
                raise ViolationError(f"{name} was {promise.id, promise.sealed, promise.signal}, and is now {state}.")
            # Not over HTTP where that can be helped, since even a reconnecting worker's download may be cut off.
            with region:
                check_bytes(name, region.numpy(copy=not broker.local), promise.bytes)
            self.counts["regions checked"] += 1
        for name, region in found.items():
            if name.startswith(f"{self.name}-") and ":" not in name:
                if name not in self.unanswered:
                    raise ViolationError(f"{name} has come back after its delete was answered.")
                self.counts["left by a cut-off call" + ", failed" * bool(region.failure)] += 1
                if region.failure is None:
                    self.unanswered[name](region)
                region.delete()
        self.unanswered.clear()

    def delete(self, broker: boltmem.Broker, name: str) -> None:
        self.promises[name].may_be_gone = True
        broker.get(name).delete()
        del self.promises[name]

    def size(self) -> int:
        return self.random.choice([1, 5000, 70_000, 900_000, SOURCE_BYTES])

    def promise(self, name: str, region: boltmem.Region, expected: Bytes) -> None:
        self.promises[name] = Promise(region.id, expected, region.sealed, region.signal_value)
        self.unanswered.pop(name, None)

    def fill(self, broker: boltmem.Broker, name: str) -> tuple[boltmem.Region, Bytes]:
        expected = content(name, self.size())
        region = broker.create(len(expected), name=name, labels={"by": self.name})
        view = region.numpy()
        if view.any():
            raise ViolationError(f"{name} is new, and not all zeros.")
        view[:] = expected
        if self.random.random() < 0.05:
            self.views.append((name, view, expected))
        if self.random.random() < 0.5:
            region.signal(self.random.randrange(1, 99)).seal()
        return region, expected

    def make(self, broker: boltmem.Broker, name: str) -> None:
        region, expected = self.fill(broker, name)
        with region:
            self.unanswered[name] = lambda left: check_bytes(name, np.frombuffer(left.read(), np.uint8), expected)
            self.promise(name, region.keep(), expected)


class Reconnecting(Worker):
    """Owns half of its regions, and is never allowed an error."""

    def connect(self) -> boltmem.Broker:
        return boltmem.connect(self.url, token="", local=True, reconnect=True, timeout=300)

    def excusable(self) -> tuple[type[Exception], ...]:
        return ()

    def make(self, broker: boltmem.Broker, name: str) -> None:
        region, expected = self.fill(broker, name)
        with region:
            self.promise(name, region.keep() if self.random.random() < 0.5 else region, expected)


class Uploading(Worker):
    def connect(self) -> boltmem.Broker:
        return boltmem.connect(self.url, token="", local=False)

    def make(self, broker: boltmem.Broker, name: str) -> None:
        expected = content(name, SOURCE_BYTES)
        self.unanswered[name] = lambda left: _check_all_or_nothing(left, expected)
        region = broker.create(len(expected), name=name)
        region.write(expected)
        self.promise(name, region, expected)


class Pulling(Worker):
    """Copies the peer's region: whole, or layer by layer with all of them queued at once."""

    def excusable(self) -> tuple[type[Exception], ...]:
        return *_CUT_OFF, boltmem.PeerUnavailableError, boltmem.PeerNotFoundError, boltmem.TransferNotFoundError

    def make(self, broker: boltmem.Broker, name: str) -> None:
        expected, each = content(PEER, SOURCE_BYTES), SOURCE_BYTES // _LAYERS

        def check_layers(left: boltmem.Region) -> None:
            done = left.signal_value * each
            check_bytes(name, np.frombuffer(left.read(), np.uint8), np.pad(expected[:done], (0, SOURCE_BYTES - done)))

        if self.random.random() < 0.5:
            self.unanswered[name] = lambda left: _check_all_or_nothing(left, expected)
            broker.pull(PEER, PEER, name, seal=self.random.random() < 0.5).wait(120)
        else:
            self.unanswered[name] = check_layers
            layers = [[(at, at, each)] for at in range(0, SOURCE_BYTES, each)]
            pulls = [broker.pull(PEER, PEER, name, segments=one, signal=at + 1) for at, one in enumerate(layers)]
            for pull in pulls:
                pull.wait(120)
        self.promise(name, broker.get(name), expected)


class Receiving(Pulling):
    """Has the peer broadcast a region here. Whatever a kill leaves of it, the same push must work again."""

    peer_url = ""

    def excusable(self) -> tuple[type[Exception], ...]:
        return *super().excusable(), boltmem.LinkFailedError, boltmem.TransferTimeoutError

    def audit(self, broker: boltmem.Broker) -> None:
        """The next push is the check."""

    def make(self, broker: boltmem.Broker, name: str) -> None:
        with boltmem.connect(self.peer_url, token="", local=False) as peer:
            peer.push_to_all(MODEL).wait(120)
        with broker.open(MODEL, sealed=True) as region:
            check_bytes(MODEL, region.numpy(), content(MODEL, MODEL_BYTES))
            region.delete()


class Loading(Worker):
    """A model is whole or absent, and leaves no part behind."""

    def audit(self, broker: boltmem.Broker) -> None:
        for model in broker.models():
            if model["state"] == "whole":
                with broker.tensors(model["name"]) as weights:
                    check_bytes(model["name"], weights["w"].numpy(), content(model["name"], 70_000))
            elif model["name"] not in self.unanswered:
                raise ViolationError(f"Model {model['name']} is {model['state']} after a load was cut off.")
            self._unload(broker, model["name"])
        self.unanswered.clear()

    def make(self, broker: boltmem.Broker, name: str) -> None:
        broker.put_tensors(name, {"w": content(name, 70_000)}).close()
        self._unload(broker, name)

    def _unload(self, broker: boltmem.Broker, name: str) -> None:
        self.unanswered[name] = lambda _: None  # An unload is several deletes.
        broker.unload(name)
        del self.unanswered[name]


class Caching(Worker):
    """Puts far more than the cache holds, in sizes that make it move entries."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._recent: deque[str] = deque(maxlen=8)
        self._cache: boltmem.PrefixCache | None = None

    def disconnect(self) -> None:
        super().disconnect()
        self._cache = None

    def audit(self, broker: boltmem.Broker) -> None:
        self.counts["hits from before a restart"] += sum(self._look_up(broker, name) for name in self._recent)

    def make(self, broker: boltmem.Broker, name: str) -> None:
        if self._cache_of(broker).put(self._key(broker, name), self._entry(name)):
            self._recent.append(name)
        if self._recent:
            self._look_up(broker, self.random.choice(self._recent))

    def _cache_of(self, broker: boltmem.Broker) -> boltmem.PrefixCache:
        self._cache = self._cache or broker.prefix_cache({"by": self.name}, chunk_tokens=1)
        return self._cache

    def _key(self, broker: boltmem.Broker, name: str) -> bytes:
        return self._cache_of(broker).keys([0], salt=name.encode())[0]

    def _entry(self, name: str) -> Bytes:
        return content(name, 1 + zlib.crc32(name.encode()) % 900_000)

    def _look_up(self, broker: boltmem.Broker, name: str) -> int:
        with self._cache_of(broker).lookup([self._key(broker, name)]) as hit:
            for entry in hit:
                check_bytes(f"The entry {name}", entry.numpy(), self._entry(name))
                if self.random.random() < 0.1:
                    self.views.append((name, entry.numpy(), self._entry(name)))
            return len(hit)


def _check_all_or_nothing(region: boltmem.Region, expected: Bytes) -> None:
    found = np.frombuffer(region.read(), np.uint8)
    if region.sealed or found.any():
        check_bytes(f"{region.name}, which has not failed,", found, expected)


KINDS = [Worker, Worker, Reconnecting, Reconnecting, Uploading, Pulling, Receiving, Loading, Caching]
