"""The bytes behind one view, in the form that each kind of consumer can safely be given."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from . import _sealing
from ._layout import Layout
from ._mapping import Bytes
from ._session import Hold


class Source(NamedTuple):
    region_id: str
    hold: Hold
    layout: Layout
    sealed: bool

    @property
    def start(self) -> int:
        """Counts from the slab's start."""
        return self.hold.offset + self.layout.offset

    def array(self, dtype: Any) -> NDArray[Any]:
        """For consumers that honour a read-only flag."""
        siblings = None if self.sealed else _sealing.writable_arrays(self.region_id)
        mapping = self.hold.slab().mapping()
        raw = mapping.bytes(self.start, self.layout.length, (self.hold, siblings), writable=not self.sealed)
        array: NDArray[Any] = raw.view(dtype).reshape(self.layout.shape)
        if siblings is not None:
            siblings.add(array)
        return array

    def unflagged_bytes(self, before: int = 0, after: int = 0) -> Bytes:
        """For consumers that ignore a read-only flag: if the region is sealed, the page tables protect it instead."""
        slab, start, length = self.hold.slab(), self.start - before, before + self.layout.length + after
        mapping, offset = slab.shielded(start, length) if self.sealed else (slab.mapping(), start)
        self.hold.may_feed_cuda = True
        return mapping.bytes(offset, length, self.hold, writable=True)

    def cuda_bytes(self, device_index: int) -> tuple[Bytes, int]:
        """The bytes, and their address on the device."""
        mapping = self.hold.slab().mapping(writable=not self.sealed)
        base = mapping.cuda.device_address(device_index, mapping.address, mapping.size)
        self.hold.may_feed_cuda = True
        return mapping.bytes(self.start, self.layout.length, self.hold, writable=True), base + self.start
