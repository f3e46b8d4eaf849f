"""The bytes behind one view, in the form that each kind of consumer can safely be given."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._arrays.layout import Layout
from .._local.mapping import Bytes
from .._local.session import Hold
from ..errors import CannotShareError
from . import sealing
from .torch_sharing import Exported


class Source(NamedTuple):
    region_id: str
    """Empty for a cache entry."""
    hold: Hold
    layout: Layout
    sealed: bool

    @property
    def start(self) -> int:
        """Counts from the slab's start."""
        return self.hold.offset + self.layout.offset

    def array(self, dtype: Any) -> NDArray[Any]:
        """For consumers that honour a read-only flag."""
        siblings = None if self.sealed else sealing.writable_arrays(self.region_id)
        mapping = self.hold.slab().mapping()
        raw = mapping.bytes(self.start, self.layout.length, (self.hold, siblings), writable=not self.sealed)
        array: NDArray[Any] = raw.view(dtype).reshape(self.layout.shape)
        if siblings is not None:
            siblings.add(array)
        return array

    def unflagged_bytes(self, before: int = 0, after: int = 0) -> Bytes:
        """For consumers that ignore a read-only flag: if the region is sealed, the page tables protect it instead."""
        hold, start, length = self.hold, self.layout.offset - before, before + self.layout.length + after
        mapping, offset = hold.protected(start, length) if self.sealed else (hold.slab().mapping(), hold.offset + start)
        self.hold.may_feed_cuda = True
        exported = Exported(hold, self.region_id, start, mapping.address + offset, length)
        return mapping.bytes(offset, length, exported, writable=True)

    def cuda_bytes(self, device_index: int) -> tuple[Bytes, int]:
        """The bytes, and their address on the device."""
        mapping = self.hold.slab().mapping(writable=not self.sealed)
        base = mapping.cuda.device_address(device_index, mapping.address, mapping.size)
        self.hold.may_feed_cuda = True
        return mapping.bytes(self.start, self.layout.length, self.hold, writable=True), base + self.start


class OwnSource(NamedTuple):
    """Whole pages that are mapped for one cache entry alone: a download, or an entry that is being filled."""

    pages: Bytes
    layout: Layout
    writable_arrays: sealing.Arrays | None
    """None if the entry is read-only."""

    @property
    def sealed(self) -> bool:
        return self.writable_arrays is None

    def array(self, dtype: Any) -> NDArray[Any]:
        array: NDArray[Any] = self.unflagged_bytes().view(dtype).reshape(self.layout.shape)
        if self.writable_arrays is None:
            array.flags.writeable = False
        else:
            self.writable_arrays.add(array)
        return array

    def unflagged_bytes(self, before: int = 0, after: int = 0) -> Bytes:
        return self.pages[self.layout.offset - before : self.layout.offset + self.layout.length + after]

    def cuda_bytes(self, device_index: int) -> tuple[Bytes, int]:
        raise CannotShareError(
            "CUDA cannot share an entry that was downloaded or is being filled. Copy from or to its CPU tensor."
        )


AnySource = Source | OwnSource
