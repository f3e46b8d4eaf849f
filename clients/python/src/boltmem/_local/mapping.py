"""Memory mappings, and arrays over them that keep their owners alive."""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..errors import BoltmemError
from .cuda import Registration

Bytes = NDArray[np.uint8]

PAGE_BYTES = 16 << 10
"""The broker gives out memory in pages of this size."""

# Python's own mmap keeps a descriptor open for each mapping, and macOS allows a process 256.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_MAP_FAILED = ctypes.c_void_p(-1).value
_MAP_POPULATE: int = getattr(mmap, "MAP_POPULATE", 0)
_MAP_FIXED = 0x10
_PROT_NONE = 0
_HUGE_PAGE = 2 << 20


def whole_pages(size: int) -> int:
    return size + -size % PAGE_BYTES


class Mapping:
    """Unmapped when the last reference to it goes."""

    address = 0

    def __init__(self, descriptor: int, offset: int, size: int, *, writable: bool, private: bool = False) -> None:
        self.size = size
        self.cuda = Registration(writable=writable)
        protection = mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0)
        # Populating saves a fault for each page, but would copy every page of a private mapping.
        flags = mmap.MAP_PRIVATE if private else mmap.MAP_SHARED | _MAP_POPULATE
        self.address = _map_for_huge_pages(size, protection, flags, descriptor, offset)

    def bytes(self, offset: int, length: int, owner: object, *, writable: bool) -> Bytes:
        """The array, and all that is made from it, keeps this mapping and `owner` alive."""
        return np.asarray(_Window(self.address + offset, length, writable, (self, owner)))

    def make_private(self, descriptor: int, offset: int) -> None:
        """Later writes change this process's copy alone. The arguments are those that it was made with."""
        protection, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
        if _libc.mmap(self.address, self.size, protection, flags, descriptor, offset) == _MAP_FAILED:
            raise self._cannot_protect()

    def make_read_only(self) -> None:
        if _libc.mprotect(self.address, self.size, mmap.PROT_READ):
            raise self._cannot_protect()

    def _cannot_protect(self) -> BoltmemError:
        return BoltmemError(f"Cannot protect {self.size} bytes of shared memory: {os.strerror(ctypes.get_errno())}.")

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.address and not exiting():
            self.cuda.end()
            _libc.munmap(self.address, self.size)


def _map_for_huge_pages(size: int, protection: int, flags: int, descriptor: int, offset: int) -> int:
    """A slab's huge pages are mapped whole only at an address that lies in a huge page as the offset does."""
    length = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    room: int = _libc.mmap(None, length + _HUGE_PAGE, _PROT_NONE, mmap.MAP_PRIVATE | mmap.MAP_ANON, -1, 0)
    lead = (offset - room) % _HUGE_PAGE
    if (
        room == _MAP_FAILED
        or _libc.mmap(room + lead, size, protection, flags | _MAP_FIXED, descriptor, offset) == _MAP_FAILED
    ):
        cause = os.strerror(ctypes.get_errno())
        if room != _MAP_FAILED:
            _libc.munmap(room, length + _HUGE_PAGE)
        raise BoltmemError(f"Cannot map {size} bytes of shared memory: {cause}.")
    if lead:
        _libc.munmap(room, lead)
    _libc.munmap(room + lead + length, _HUGE_PAGE - lead)
    return room + lead


class _Window:
    def __init__(self, address: int, length: int, writable: bool, owners: object) -> None:
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (length,), "data": (address, not writable)}
        self._owners = owners
