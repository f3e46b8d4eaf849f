"""The faults that strike the cache's files. Each goes on until the broker has found a damaged one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from .checks import await_none
from .faults import Context


def corrupt_cache_files(context: Context, node: str) -> None:
    def flip_a_bit(descriptor: int, size: int) -> None:
        # Often near the start, where a header would be.
        offset = context.rng.randrange(context.rng.choice([size, size, min(size, 128)]))
        flipped = os.pread(descriptor, 1, offset)[0] ^ 1 << context.rng.randrange(8)
        os.pwrite(descriptor, bytes([flipped]), offset)

    _damage(context, node, flip_a_bit)


def truncate_cache_files(context: Context, node: str) -> None:
    def truncate(descriptor: int, size: int) -> None:
        os.ftruncate(descriptor, context.rng.choice([0, context.rng.randrange(size), size - 1]))

    _damage(context, node, truncate)


def _damage(context: Context, node: str, change: Callable[[int, int], None]) -> None:
    """Changes each file once, in place, so that a read that is under way may meet the change too."""
    cluster = context.cluster
    done: set[Path] = set()

    def found() -> int:
        return int(cluster.brokers[node].get("/cache")["misses"].get("damaged", 0))

    def damage_new_files() -> list[str]:
        for path in cluster.cache_files(node):
            with contextlib.suppress(FileNotFoundError), open(path, "r+b") as file:
                if path not in done and (size := os.fstat(file.fileno()).st_size):
                    change(file.fileno(), size)
                    done.add(path)
        return [f"it has read none of {len(done)}"] * (found() == before)

    before = found()
    await_none(f"{node} to find a damaged file", damage_new_files)
