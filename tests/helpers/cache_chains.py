"""Cache entries whose bytes follow from their keys, so that any process can check what another has put."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import boltmem


def content(key: bytes, size: int, *, snapshot: bool = False) -> NDArray[np.uint8]:
    """A snapshot is another entry than the ordinary one of its key, so it has other bytes."""
    return np.frombuffer(np.random.default_rng([snapshot, *key]).bytes(size), np.uint8)


def parent_of(keys: Sequence[bytes], index: int) -> bytes | None:
    return keys[index - 1] if index else None


def put_chain(cache: boltmem.PrefixCache, keys: Sequence[bytes], size: int) -> list[bool]:
    return [cache.put(key, content(key, size), parent_of(keys, index)) for index, key in enumerate(keys)]
