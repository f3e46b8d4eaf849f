"""Reads a file's tensors straight into their part, on several threads."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from .._formats import manifest, safetensors
from .._formats.manifest import Part
from .._formats.safetensors import Shard

THREADS = min(8, os.cpu_count() or 1)
# Short enough that the threads end together, and that an interrupt does not wait long for them.
_BATCH_BYTES = 8 << 20


class _Read(NamedTuple):
    file_offset: int
    part_offset: int
    length: int


def fill(memory: memoryview, shard: Shard, part: Part) -> None:
    """Writes every byte of `memory`, which therefore need not be zeroed."""
    manifest.zero_gaps(memory, part)
    with safetensors.opened(shard.path) as file:
        pool = ThreadPoolExecutor(THREADS, "boltmem-load")
        try:
            reads = [pool.submit(_read, file.fileno(), memory, batch) for batch in _batches(shard, part)]
            is_complete = all(read.result() for read in reads)
        finally:
            pool.shutdown(cancel_futures=True)
        safetensors.check_unchanged(file, shard, is_complete=is_complete)


def matches(memory: memoryview, shard: Shard, part: Part) -> bool:
    """Whether `memory` has the file's tensors."""
    with safetensors.opened(shard.path) as file:
        return all(
            os.pread(file.fileno(), length, file_offset) == memory[part_offset : part_offset + length].tobytes()
            for batch in _batches(shard, part)
            for file_offset, part_offset, length in batch
        )


def _batches(shard: Shard, part: Part) -> Iterator[list[_Read]]:
    batch: list[_Read] = []
    batch_bytes = 0
    for stored, placed in zip(shard.tensors, part.tensors, strict=True):
        for done in range(0, stored.length, _BATCH_BYTES):
            batch.append(_Read(stored.offset + done, placed.offset + done, min(_BATCH_BYTES, stored.length - done)))
            batch_bytes += batch[-1].length
            if batch_bytes >= _BATCH_BYTES:
                yield batch
                batch, batch_bytes = [], 0
    yield batch


def _read(descriptor: int, memory: memoryview, batch: list[_Read]) -> bool:
    """False if the file ends early."""
    for file_offset, part_offset, length in batch:
        done = 0
        while done < length:
            # A slice that lived on in an error's traceback would hold the region.
            with memory[part_offset + done : part_offset + length] as rest:
                count = os.preadv(descriptor, [rest], file_offset + done)
            if count == 0:
                return False
            done += count
    return True
