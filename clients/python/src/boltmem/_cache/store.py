"""What the cache asks of a broker, whether over the socket or over REST."""

from __future__ import annotations

import mmap
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .._arrays.layout import Layout
from .._local.mapping import Bytes, whole_pages
from .._views.source import AnySource
from ..errors import BoltmemError


class NewEntry(NamedTuple):
    identity: bytes
    key: bytes
    parent: bytes | None
    snapshot: bool
    size: int


class Found(NamedTuple):
    """The entries of a lookup, by their index. They are pinned while this, or a view of one, lives."""

    first: int
    sizes: Sequence[int]
    sources: Sequence[str]
    bytes_of: Callable[[int, Layout], AnySource]


class Room(NamedTuple):
    """Memory for a new entry. Dropping it without a commit leaves nothing."""

    pages: Bytes
    commit: Callable[[], bool]
    protect: Callable[[], None]
    """Stops later writes to `pages` from reaching the broker."""


class Store(Protocol):
    """A call raises a BoltmemError if the broker cannot serve it."""

    def lookup(self, keys: bytes, snapshot: bool, timeout_ms: int, chunk_tokens: int | None) -> Found | None: ...

    def put(self, entry: NewEntry, data: memoryview) -> bool: ...

    def reserve(self, entry: NewEntry) -> Room | bool:
        """True means that the broker has the entry already, and False that it will not take it."""

    def close(self) -> None: ...


def private_pages(size: int) -> Bytes:
    """They take no memory until they are written. Like the broker's they are whole, which Metal needs."""
    try:
        return np.frombuffer(mmap.mmap(-1, whole_pages(size), flags=mmap.MAP_PRIVATE), np.uint8)
    except (OSError, OverflowError) as cause:
        raise BoltmemError(f"Cannot allocate {size} bytes for a cache entry: {cause}.") from None
