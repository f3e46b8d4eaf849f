"""The cache of a broker on this machine, over its socket and with no copies."""

from __future__ import annotations

import base64
import contextlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays.layout import Layout
from .._common.json import Json, given
from .._connection.http import Http
from .._local.mapping import Bytes, Mapping, whole_pages
from .._local.session import Address, Hold, Session
from .._local.slabs import Slab
from .._views.source import Source
from ..errors import ApiError, BoltmemError, BrokerGoneError, CannotShareError
from .store import Found, NewEntry, Room

_MAX_IDLE_SESSIONS = 8
_LOOKUP = b'{"keys":"%b","snapshot":%b,"timeoutMs":%d,"chunkTokens":%b}'


class _Pin:
    """The broker's one hold on all the entries of a reply. It ends when the last reference to this goes."""

    def __init__(self, session: Session, number: int) -> None:
        self.session = session
        self.request = b'{"hold":%d}' % number

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        # An interrupt can leave __init__ unfinished; the channel then gives the hold back itself.
        if not exiting() and hasattr(self, "request"):
            self.session.channel.post("release", self.request)


class _EntryHold(Hold):
    """One entry's share of a pin, in the form that views take."""

    def __init__(self, pin: _Pin, slab: Slab, offset: int, size: int) -> None:
        self._pin = pin
        super().__init__(pin.session, 0, {"handle": {"slab": "", "offset": offset}, "size": size}, 0)
        self._slab = slab

    def _release(self) -> None:
        """The pin does that, after its last share."""


class LocalStore:
    """A lookup blocks its connection, so each has one to itself. Writers never wait for long, and share another.

    None of them is the broker object's own, which must not be held up, and which does not outlive a restart.
    """

    def __init__(self, address: Address, http: Http) -> None:
        self._address = address
        self._http = http
        # pop and append are atomic, so the pool has no lock for a finalizer to run into.
        self._idle: list[Session] = []
        self._writing: Session | None = None

    def lookup(self, keys: bytes, snapshot: bool, timeout_ms: int, chunk_tokens: int | None) -> Found | None:
        tokens = b"null" if chunk_tokens is None else b"%d" % chunk_tokens
        request = _LOOKUP % (base64.b64encode(keys), b"true" if snapshot else b"false", timeout_ms, tokens)
        session = self._take_idle()
        try:
            reply, pin = _call(session, "cache.lookup", request, timeout_ms / 1000)
            # Now, since another thread's lookup may be blocking this connection when a view is asked for.
            slabs = {slab: session.slab(slab) for slab in set(reply["slabs"])}
        except ApiError:
            self._put_back(session)
            raise
        self._put_back(session)
        if pin is None:
            return None

        def bytes_of(index: int, layout: Layout) -> Source:
            hold = _EntryHold(pin, slabs[reply["slabs"][index]], reply["offsets"][index], reply["sizes"][index])
            return Source("", hold, layout, sealed=True)

        return Found(reply["first"], reply["sizes"], reply["sources"], bytes_of)

    def put(self, entry: NewEntry, data: memoryview) -> bool:
        return self._put(entry, lambda _, target: np.copyto(target, np.frombuffer(data, np.uint8)))

    def put_from_cuda(self, entry: NewEntry, data: Any) -> bool:
        """`data` is a flat tensor of bytes. The slab stays registered, so the GPU writes each entry itself."""

        def fill(slab: Mapping, target: Bytes) -> None:
            with contextlib.suppress(CannotShareError):  # The driver then copies through a buffer of its own.
                slab.cuda.device_address(data.device.index, slab.address, slab.size)
            sys.modules["torch"].from_numpy(target).copy_(data)

        return self._put(entry, fill)

    def reserve(self, entry: NewEntry) -> Room | bool:
        reply, pin = self._reserve(entry)
        if pin is None:
            return bool(reply["outcome"] == "present")
        part, protect = pin.session.slab(reply["slab"]).part(reply["offset"], whole_pages(entry.size))
        pages = part.bytes(0, part.size, pin, writable=True)
        return Room(pages, commit=lambda: _commit(pin), protect=protect)

    def close(self) -> None:
        self._idle.clear()
        self._writing = None
        self._http.close()

    def _put(self, entry: NewEntry, fill: Callable[[Mapping, Bytes], None]) -> bool:
        reply, pin = self._reserve(entry)
        if pin is None:
            return bool(reply["outcome"] == "present")
        mapping = pin.session.slab(reply["slab"]).mapping()
        fill(mapping, mapping.bytes(reply["offset"], entry.size, pin, writable=True))
        return _commit(pin)

    def _reserve(self, entry: NewEntry) -> tuple[Json, _Pin | None]:
        request = given(
            key=_text(entry.key),
            size=entry.size,
            identity=_text(entry.identity),
            parent=None if entry.parent is None else _text(entry.parent),
            snapshot=entry.snapshot or None,
        )
        session = self._writing
        if session is None or not _is_alive(session):
            session = self._writing = self._connect()
        try:
            return _call(session, "cache.reserve", request, 0)
        except BoltmemError as failure:
            if not isinstance(failure, ApiError):
                self._writing = None  # Its end frees whatever a late reply grants.
            raise

    def _take_idle(self) -> Session:
        with contextlib.suppress(IndexError):
            while True:
                if _is_alive(session := self._idle.pop()):
                    return session
        return self._connect()

    def _put_back(self, session: Session) -> None:
        if len(self._idle) < _MAX_IDLE_SESSIONS:
            self._idle.append(session)

    def _connect(self) -> Session:
        return Session(self._address, self._http.json("GET", "/node").get("epoch", ""), self._http.timeout)


def _call(session: Session, op: str, request: Json | bytes, wait: float) -> tuple[Json, _Pin | None]:
    return session.channel.call(
        op, request, lambda reply, _: (reply, None if reply.get("hold") is None else _Pin(session, reply["hold"])), wait
    )


def _commit(pin: _Pin) -> bool:
    return bool(pin.session.ask("cache.commit", pin.request)["stored"])


def _is_alive(session: Session) -> bool:
    try:
        session.check()
    except BrokerGoneError:
        return False
    return True


def _text(key: bytes) -> str:
    return base64.b64encode(key).decode()
