"""What the benchmarks that read the cache share: two prompts of 1 GiB, and a cache in which only one of them fits."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator

import numpy as np

import boltmem
from cache_chains import parent_of
from harness import rig
from harness.rig import GIB, MIB, Bytes
from harness.rows import WrongBytesError

ENTRY = 32 * MIB
ENTRIES = GIB // ENTRY
WORK = "1 GiB of 32 MiB entries"
ROOM_FOR_ONE = {"boltmem.capacity": 3 * GIB, "boltmem.cache.memory": GIB}
_LOOKUP_SECONDS = 120


class Prompts:
    """They are read in turns, so each read must first evict the other prompt, as in any cache that has filled up."""

    def __init__(self, reader: boltmem.Broker, data: Bytes) -> None:
        self._cache = _cache_of(reader)
        pieces = np.split(data, ENTRIES)
        self._prompts = [
            (self._cache.keys([number] * ENTRIES), order) for number, order in enumerate([pieces, pieces[::-1]])
        ]
        self._turns = itertools.cycle(self._prompts)

    def put_each(self, writer: boltmem.Broker) -> Iterator[int]:
        """Yields how many entries have been put, after each one."""
        cache = _cache_of(writer)
        for number, (keys, pieces) in enumerate(self._prompts):
            for index, (key, piece) in enumerate(zip(keys, pieces, strict=True)):
                if not cache.put(key, piece, parent_of(keys, index)):
                    raise WrongBytesError(f"Entry {index} was not stored.")
                yield number * ENTRIES + index + 1

    def rate_from(self, source: str) -> float:
        """The clock stops when there is a view of every entry."""
        keys, pieces = next(self._turns)
        start = time.perf_counter()
        with self._cache.lookup(keys, _LOOKUP_SECONDS) as hit:
            views = [entry.numpy() for entry in hit]
            seconds = time.perf_counter() - start
            if (sources := [entry.source for entry in hit]) != [source] * ENTRIES:
                raise WrongBytesError(f"All {ENTRIES} entries should come from {source}, but came from {sources}.")
            for view, piece in zip(views, pieces, strict=True):
                rig.check_equal(view, piece, "an entry")
        return GIB / seconds


def _cache_of(broker: boltmem.Broker) -> boltmem.PrefixCache:
    return broker.prefix_cache({"benchmark": "reading"}, chunk_tokens=1)
