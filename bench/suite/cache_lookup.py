"""A lookup of 128 keys among 100,000 entries, from Python: a whole hit on this node, and a miss with three peers."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Callable

import boltmem
from cache_chains import put_chain
from harness import rig
from harness.rig import GIB
from harness.rows import Row, Target, WrongBytesError, in_turns

ENTRIES = 100_000
KEYS = 128
CALLS = 1000
ROUNDS = 7
WARM_UPS = 10
SETTINGS = {"boltmem.capacity": 3 * GIB, "boltmem.cache.memory": 2 * GIB}


def _median_seconds(call: Callable[[], object]) -> Callable[[], float]:
    return lambda: statistics.median(rig.seconds(call) for _ in range(CALLS))


def _lookups(cache: boltmem.PrefixCache, chains: list[list[bytes]], expected: int) -> Callable[[], None]:
    """Each takes the next chain, so that no entry stays in the processor's caches."""
    turns = itertools.cycle(chains)

    def lookup() -> None:
        with cache.lookup(next(turns)) as hit:
            if hit.chunks != expected:
                raise WrongBytesError(f"A lookup found {hit.chunks} entries, not {expected}.")

    return lookup


def measure() -> list[Row]:
    with rig.cluster("lookup", 4, SETTINGS) as (broker, peer, *_):
        cache = broker.prefix_cache({"benchmark": "lookup"}, chunk_tokens=1)
        numbers = range(-(-ENTRIES // KEYS))
        present, absent = ([cache.keys([n] * KEYS, salt) for n in numbers] for salt in (b"present", b"absent"))
        for keys in present:
            put_chain(cache, keys, 8)
        here, there = broker.create(1), peer.create(1)
        calls: dict[str, Callable[[], object]] = {
            "hit": _lookups(cache, present, KEYS),
            "miss": _lookups(cache, absent, 0),
            "open": lambda: broker.open(here.id).close(),
            "describe": here.refresh,
            "get here": lambda: broker.get(here.id),
            "get there": lambda: broker.get(there.id, node=there.node),
        }
        times = in_turns({name: _median_seconds(call) for name, call in calls.items()}, ROUNDS, WARM_UPS)

    # No socket call makes just one round trip to a peer. A GET does, but HTTP's own cost would flatter the lookup.
    round_trip = [
        call + far - near
        for call, far, near in zip(times["describe"], times["get there"], times["get here"], strict=True)
    ]
    hit, miss = f"Look up {KEYS} keys among {ENTRIES:,}, and release", f"Miss {KEYS} keys with three peers"
    return [
        Row(hit, "s", times["hit"], "open a region, and release", times["open"], Target("at most", 2)),
        Row(hit, "s", times["hit"], "the socket's describe", times["describe"]),
        Row(miss, "s", times["miss"], "describe, plus what a peer adds to a GET", round_trip, Target("at most", 2)),
        Row(miss, "s", times["miss"], "GET /regions/{id} on a peer", times["get there"]),
    ]
