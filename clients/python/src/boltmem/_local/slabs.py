"""A broker's slabs in this process: mapped once, whatever the number of connections, and unmapped when retired."""

from __future__ import annotations

import contextlib
import os
import socket
import sys
import threading
import weakref
from collections.abc import Callable
from typing import NamedTuple, Protocol

from .._common.fork import Origin
from .frames import LENGTH_BYTES, Descriptor, greet, parse
from .mapping import PAGE_BYTES, Mapping

# macOS maps shared memory only with MAP_SHARED.
_HAS_COPY_ON_WRITE = sys.platform == "linux"

_KEPT_FILES = 16
"""macOS allows a process 256 descriptors, so the broker is asked again for those of other slabs."""


class SlabFile(NamedTuple):
    descriptor: Descriptor
    size: int


class _Mappings:
    """A slab's whole mappings, by whether they are writable."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.by_access: dict[bool, Mapping] = {}


class Slab:
    """One session's way to a slab, in which it has a hold."""

    def __init__(self, mappings: _Mappings, file: Callable[[], SlabFile]) -> None:
        self._mappings = mappings
        self._file = file

    def mapping(self, *, writable: bool = True) -> Mapping:
        mappings = self._mappings.by_access
        with self._mappings.lock:
            if writable not in mappings:
                file = self._file()
                mappings[writable] = Mapping(file.descriptor.number, 0, file.size, writable=writable)
            return mappings[writable]

    def protected(self, offset: int, length: int) -> tuple[Mapping, int]:
        """A mapping through which no write reaches the slab, and where `offset` lies in it."""
        if not _HAS_COPY_ON_WRITE:
            return self.mapping(writable=False), offset
        lead, file = offset % PAGE_BYTES, self._file()
        return Mapping(file.descriptor.number, offset - lead, max(1, lead + length), writable=True, private=True), lead

    def part(self, offset: int, length: int) -> tuple[Mapping, Callable[[], None]]:
        """A writable mapping of some pages, and a function after which no write through it reaches the slab."""
        file = self._file()
        part = Mapping(file.descriptor.number, offset, length, writable=True)
        if not _HAS_COPY_ON_WRITE:
            return part, part.make_read_only
        return part, lambda: part.make_private(file.descriptor.number, offset)

    def wait_for_cuda(self) -> None:
        for mapping in list(self._mappings.by_access.values()):
            mapping.cuda.synchronize()


class Listener(Protocol):
    def broker_went(self) -> None: ...


class _End(threading.Event):
    def __init__(self) -> None:
        super().__init__()
        self.listeners: weakref.WeakSet[Listener] = weakref.WeakSet()

    def announce(self) -> None:
        """Each listener hears once, however many threads announce."""
        self.set()
        with contextlib.suppress(KeyError):
            while True:
                self.listeners.pop().broker_went()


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
        if (table := cls._tables.get(epoch)) is not None and not table.broker_gone():
            return table
        # Connecting outside the lock keeps one slow broker from delaying connections to others.
        table = cls(greet(path, timeout, events=True)[0])
        with cls._tables_lock:
            if (other := cls._tables.get(epoch)) is not None and not other.broker_gone():
                return other
            cls._tables[epoch] = table
            return table

    def __init__(self, events: socket.socket) -> None:
        self._mappings: dict[str, _Mappings] = {}
        self._files: dict[str, SlabFile] = {}
        self._gone = _End()
        # The thread has no reference to the table, which can therefore be collected, and ends the thread.
        weakref.finalize(self, _hang_up, events, Origin.current)
        threading.Thread(
            target=_follow, args=(events, self._mappings, self._files, self._gone), name="boltmem-events", daemon=True
        ).start()

    def broker_gone(self) -> bool:
        return self._gone.is_set()

    def when_gone(self, listener: Listener) -> None:
        self._gone.listeners.add(listener)
        if self.broker_gone():
            self._gone.announce()

    def get(self, slab_id: str, fetch: Callable[[], SlabFile]) -> Slab:
        """The caller has a hold in the slab, so it cannot be retired meanwhile."""

        def file() -> SlabFile:
            if (found := self._files.get(slab_id)) is None:
                found = fetch()
                if not self.broker_gone():  # Or nobody would drop it when the slab is retired.
                    self._files[slab_id] = found
                for older in list(self._files)[:-_KEPT_FILES]:
                    self._files.pop(older, None)
            return found

        if (mappings := self._mappings.get(slab_id)) is None:
            file()
            mappings = self._mappings.setdefault(slab_id, _Mappings())
        return Slab(mappings, file)


def _follow(events: socket.socket, mappings: dict[str, _Mappings], files: dict[str, SlabFile], gone: _End) -> None:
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
                    mappings.pop(body["slab"], None)
                    files.pop(body["slab"], None)
    gone.announce()
    mappings.clear()
    files.clear()


def _hang_up(events: socket.socket, origin: Origin) -> None:
    if origin.is_here:
        with contextlib.suppress(OSError):
            events.shutdown(socket.SHUT_RDWR)


SlabTable.forget_all()
os.register_at_fork(after_in_child=SlabTable.forget_all)
