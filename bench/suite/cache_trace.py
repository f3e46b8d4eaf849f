"""A trace of requests, replayed through real brokers with an entry of one page for each block, beside a model of LRU.

Each line of the trace has `input_length` in tokens and `hash_ids`, one for each block of 512 tokens, as in the traces
of kvcache-ai/Mooncake. A request looks up its whole blocks, and then puts those that it did not find.
"""

from __future__ import annotations

import gzip
import itertools
import json
import multiprocessing
from collections import OrderedDict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cache_chains import parent_of
from harness import rig
from harness.rig import GIB, KIB
from harness.rows import MissingPeerError, Row, Target, WrongBytesError

BLOCK_TOKENS = 512
PAGE = 16 * KIB
TARGETS = {1000: 1.6, 2000: 1.6, 4000: 1.6, 8000: 1.0, 16_000: 1.0, 32_000: 1.0}
"""For each size in blocks, how many times LRU's share the cache must find. Each size costs a replay of its own."""
BROKERS = 4
CLUSTER_BLOCKS = 8000
PARALLEL_REPLAYS = 2

Requests = list[list[int]]


def read_trace(path: Path) -> Requests:
    with gzip.open(path, "rt") if path.suffix == ".gz" else open(path) as lines:
        return [each["hash_ids"][: each["input_length"] // BLOCK_TOKENS] for each in map(json.loads, lines)]


def found_by_lru(requests: Requests, blocks: int) -> int:
    """Of one request's blocks, the deepest is evicted first."""
    kept: OrderedDict[int, None] = OrderedDict()
    found = 0
    for request in requests:
        found += len(list(itertools.takewhile(kept.__contains__, request)))
        for block in reversed(request):
            kept[block] = None
            kept.move_to_end(block)
        while len(kept) > blocks:
            kept.popitem(last=False)
    return found


def found_by_brokers(requests: Requests, blocks: int, count: int) -> int:
    """The brokers have room for `blocks` between them, and take the requests in turns."""
    settings = {"boltmem.capacity": 2 * GIB, "boltmem.cache.memory": blocks // count * PAGE}
    found = 0
    with rig.cluster("trace", count, settings) as brokers:
        caches = [broker.prefix_cache({"benchmark": "trace"}, chunk_tokens=1) for broker in brokers]
        for cache, request in zip(itertools.cycle(caches), requests):
            keys = cache.keys(request)
            with cache.lookup(keys) as hit:
                if any(entry.memoryview() != entry.key for entry in hit):
                    raise WrongBytesError("An entry has other bytes than were put.")
            found += hit.chunks
            for index in range(hit.chunks, len(keys)):
                if not cache.put(keys[index], keys[index], parent_of(keys, index)):
                    break
    return found


def measure(trace: Path | None) -> list[Row]:
    if trace is None:
        raise MissingPeerError("It needs --trace, with a file from FAST25-release/traces of kvcache-ai/Mooncake.")
    requests = read_trace(trace)
    total = sum(map(len, requests))
    by_lru = {blocks: found_by_lru(requests, blocks) for blocks in TARGETS}
    if not all(by_lru.values()):
        raise MissingPeerError(f"LRU finds no block of {trace} again, so there is nothing to compare.")
    # Nothing here is timed, so the replays may share the machine.
    with ProcessPoolExecutor(PARALLEL_REPLAYS, multiprocessing.get_context("spawn")) as processes:
        together = processes.submit(found_by_brokers, requests, CLUSTER_BLOCKS, BROKERS)
        alone = {blocks: processes.submit(found_by_brokers, requests, blocks, 1) for blocks in TARGETS}
    shares = {blocks: [found.result() / total] for blocks, found in alone.items()}
    rows = [
        Row(
            f"Blocks of the trace found, with room for {blocks:,}",
            "share",
            shares[blocks],
            "a model of LRU",
            [by_lru[blocks] / total],
            Target("at least", ratio),
        )
        for blocks, ratio in TARGETS.items()
    ]
    work = f"  by {BROKERS} brokers with room for {CLUSTER_BLOCKS // BROKERS:,} each"
    peer = f"one with room for {CLUSTER_BLOCKS:,}"
    return [
        *rows,
        Row(work, "share", [together.result() / total], peer, shares[CLUSTER_BLOCKS], Target("at least", 0.9)),
    ]
