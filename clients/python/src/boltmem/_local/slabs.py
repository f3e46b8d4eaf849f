"""A broker's slabs in this process: mapped once, whatever the number of connections, and unmapped when retired."""

from __future__ import annotations

import contextlib
import mmap
import os
import socket
import sys
import threading
import weakref
from collections.abc import Callable

from .._common.fork import Origin
from .frames import LENGTH_BYTES, greet, parse
from .mapping import Mapping

# macOS maps shared memory only with MAP_SHARED.
_HAS_COPY_ON_WRITE = sys.platform == "linux"


class Slab:
    def __init__(self, descriptor: int, size: int) -> None:
        self._descriptor = descriptor
        self._size = size
        self._lock = threading.RLock()
        self._mappings: dict[bool, Mapping] = {}

    def mapping(self, *, writable: bool = True) -> Mapping:
        # Mapping takes as long as the kernel needs to fill the page tables, and waits for nobody else.
        with self._lock:
            if writable not in self._mappings:
                self._mappings[writable] = Mapping(self._descriptor, 0, self._size, writable=writable)
            return self._mappings[writable]

    def protected(self, offset: int, length: int) -> tuple[Mapping, int]:
        """A mapping through which no write reaches the slab, and where `offset` lies in it."""
        if not _HAS_COPY_ON_WRITE:
            return self.mapping(writable=False), offset
        lead = offset % mmap.PAGESIZE
        return Mapping(self._descriptor, offset - lead, max(1, lead + length), writable=True, private=True), lead

    def part(self, offset: int, length: int) -> Mapping:
        """A writable mapping of some pages, which `protect` can change without affecting any other."""
        return Mapping(self._descriptor, offset, length, writable=True)

    def protect(self, part: Mapping, offset: int) -> None:
        """From now on, no write through `part` reaches the slab."""
        if _HAS_COPY_ON_WRITE:
            part.make_private(self._descriptor, offset)
        else:
            part.make_read_only()

    def wait_for_cuda(self) -> None:
        for mapping in list(self._mappings.values()):
            mapping.cuda.synchronize()

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if hasattr(self, "_descriptor"):
            close(self._descriptor)


class SlabTable:
    """Shared by this process's sessions with one run of one broker."""

    _tables: weakref.WeakValueDictionary[str, SlabTable]
    _tables_lock: threading.RLock

    @classmethod
    def forget_all(cls) -> None:
        cls._tables = weakref.WeakValueDictionary()
        cls._tables_lock = threading.RLock()

    @classmethod
    def of(cls, epoch: str, path: str, timeout: float) -> SlabTable:
        if (table := cls._tables.get(epoch)) is not None:
            return table
        # Connecting outside the lock keeps one slow broker from delaying connections to others.
        table = cls(greet(path, timeout, events=True)[0])
        with cls._tables_lock:
            return cls._tables.setdefault(epoch, table)

    def __init__(self, events: socket.socket) -> None:
        self._slabs: dict[str, Slab] = {}
        self._gone = threading.Event()
        # The thread has no reference to the table, which can therefore be collected, and ends the thread.
        weakref.finalize(self, _hang_up, events, Origin.current)
        threading.Thread(
            target=_follow, args=(events, self._slabs, self._gone), name="boltmem-events", daemon=True
        ).start()

    def broker_gone(self) -> bool:
        return self._gone.is_set()

    def get(self, slab_id: str, fetch: Callable[[], Slab]) -> Slab:
        """The caller has a hold in the slab, so it cannot be retired meanwhile."""
        return self._slabs.get(slab_id) or self._slabs.setdefault(slab_id, fetch())


def _follow(events: socket.socket, slabs: dict[str, Slab], gone: threading.Event) -> None:
    # This read lasts as long as the broker does. Nobody waits for it.
    with events, contextlib.suppress(OSError):
        events.settimeout(None)
        unread = b""
        while data := events.recv(4096):
            unread += data
            while len(unread) >= (end := LENGTH_BYTES + int.from_bytes(unread[:LENGTH_BYTES], "big")):
                op, body = parse(unread[LENGTH_BYTES:end])
                unread = unread[end:]
                if op == "retired":
                    slabs.pop(body["slab"], None)
    gone.set()
    slabs.clear()


def _hang_up(events: socket.socket, origin: Origin) -> None:
    if origin.is_here:
        with contextlib.suppress(OSError):
            events.shutdown(socket.SHUT_RDWR)


SlabTable.forget_all()
os.register_at_fork(after_in_child=SlabTable.forget_all)
