"""A region: its description, its views and the calls that change it."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np

from ._arrays import layout as _layout
from ._arrays.layout import Layout
from ._common.json import Json
from ._connection import streams
from ._connection.client import Client
from ._connection.http import path_of
from ._local.mapping import Bytes
from ._local.session import Hold
from ._views import mlx as _mlx
from ._views import sealing
from ._views.source import Source
from ._views.viewable import Viewable
from .errors import ClosedError, InvalidRequestError, NotLocalError, RegionFailedError


class Region(Viewable):
    """Comes from `Broker.create`, `open`, `get` or `regions`. Its properties are as of the last reply.

    Every view takes `offset` in bytes, `shape` and `dtype`. It shares the region's memory or raises `CannotShareError`;
    with `copy=True` it is a copy. A view, and anything sliced from it, keeps the bytes from reuse while it lives.
    """

    def __init__(self, client: Client, info: Json, hold: Hold | None = None) -> None:
        self._client = client
        self._info = info
        self._hold = hold
        self._closed = False
        self._mlx_guards: _mlx.Guards = {}
        if hold is not None:
            client.add_holder(self)
        if info["sealed"]:
            sealing.freeze(info["id"])

    @property
    def info(self) -> Mapping[str, Any]:
        """The broker's JSON, with `handle` and `owner` too."""
        return self._info

    @property
    def id(self) -> str:
        return str(self._info["id"])

    @property
    def name(self) -> str | None:
        return self._info.get("name")

    @property
    def node(self) -> str:
        return str(self._info["node"])

    @property
    def size(self) -> int:
        return int(self._info["size"])

    @property
    def dtype(self) -> str | None:
        return self._info.get("dtype")

    @property
    def shape(self) -> tuple[int, ...] | None:
        shape = self._info.get("shape")
        return None if shape is None else tuple(shape)

    @property
    def labels(self) -> dict[str, str]:
        return dict(self._info["labels"])

    @property
    def sealed(self) -> bool:
        return bool(self._info["sealed"])

    @property
    def signal_value(self) -> int:
        return int(self._info["signal"])

    @property
    def failure(self) -> str | None:
        return self._info.get("failure")

    @property
    def expires_at(self) -> datetime | None:
        text = self._info.get("expiresAt")
        return None if text is None else datetime.fromisoformat(text.replace("Z", "+00:00"))

    @property
    def registrations(self) -> dict[str, Any]:
        return dict(self._info["registrations"])

    @property
    def unavailable(self) -> dict[str, str]:
        """Why each missing registration is missing."""
        return dict(self._info["unavailable"])

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        """Fetches bytes over HTTP."""
        return b"".join(self.chunks(offset, length))

    def read_into(self, buffer: Any, offset: int = 0) -> None:
        """Fills a writable buffer, such as a numpy array, over HTTP."""
        try:
            view = streams.flat_bytes(buffer)
        except TypeError:
            view = builtins.memoryview(b"")
        if view.readonly:
            raise InvalidRequestError(
                f"read_into needs a writable buffer, and this {type(buffer).__name__} is not one."
            )
        offset, length = _layout.span(self._info, offset, len(view))
        if length:
            with streams.download(self._own_client().http, self.id, offset, length) as fill:
                fill(view)
        if self.dtype not in (None, "uint8") and isinstance(buffer, np.ndarray) and not buffer.dtype.isnative:
            buffer.byteswap(inplace=True)

    def chunks(self, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
        """Streams bytes over HTTP, 1 MiB at a time: `file.writelines(region.chunks())`."""
        offset, length = _layout.span(self._info, offset, length)
        if length:
            buffer = builtins.memoryview(bytearray(min(length, streams.CHUNK_BYTES)))
            with streams.download(self._own_client().http, self.id, offset, length) as fill:
                for left in range(length, 0, -len(buffer)):
                    fill(buffer[:left])
                    yield bytes(buffer[:left])

    def write(self, data: Any, offset: int = 0) -> None:
        """Streams a buffer, an array, a binary file or an iterable of buffers or arrays into the region over HTTP."""
        streams.upload(self._own_client().http, self._info, offset, data)

    def refresh(self) -> Region:
        """A region that is held can be refreshed even after it is deleted."""
        hold = self._hold
        self._check()
        return self.wait(timeout=0) if hold is None else self._update(hold.describe())

    def wait(self, *, signal: int | None = None, sealed: bool = False, timeout: float = 60) -> Region:
        """Waits until the signal is at least `signal`, and the region is sealed if `sealed`."""
        self._check()
        return self._update(self._client.await_region(self.id, signal, sealed, timeout, self._peer()))

    def checksum(self, *, timeout: float = 600) -> str:
        """A sealed region's "sha256:HEX". The broker computes it when first asked, and this waits for that."""
        self._check()
        info = self._client.await_region(self.id, None, False, timeout, self._peer(), checksum=True)
        self._update(info)
        return str(info["checksum"])

    def seal(self) -> Region:
        """Makes the region read-only for good."""
        return self._post("seal", None)

    def signal(self, value: int) -> Region:
        """Raises the region's counter, which never goes down."""
        return self._post("signal", {"value": value})

    def fail(self, reason: str) -> Region:
        """Marks the region failed for good, so that its waiters give up."""
        return self._post("fail", {"reason": reason})

    def renew(self, ttl_seconds: int) -> Region:
        """Sets the region to expire this long from now."""
        return self._post("renew", {"ttlSeconds": ttl_seconds})

    def keep(self, *others: Region) -> Region:
        """Lets the region outlive the connection that made it, and with it `others`: all of them, or none."""
        client = self._own_client()
        if all(region._info.get("owner") is None for region in (self, *others)):
            return self
        kept = client.session.ask("keep", {"region": self.id, "with": [other.id for other in others]})
        for other in others:
            other._info = {**other._info, "owner": None}
        return self._update(kept)

    def close(self) -> None:
        """Drops the hold, as soon as the last view has gone. The region itself stays."""
        self._closed = True
        self._mlx_guards.clear()
        self._client.pinned.discard(self)
        self._hold = None

    def delete(self) -> None:
        """Closes the region and deletes it. Views stay valid, and its bytes are reused only after the last one."""
        client = self._client
        client.check()
        self.close()
        if client.local and self._peer() is None:
            client.session.tell("delete", b'{"region":"%b"}' % self.id.encode())
        else:
            client.http.json("DELETE", path_of("regions", self.id), node=self._peer())

    def __enter__(self) -> Region:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("A Region cannot be pickled or copied. Pass its id, and open that.")

    def __repr__(self) -> str:
        return f"<boltmem.Region {self.name or self.id} on {self.node}, {self.size} bytes{', closed' * self._closed}>"

    def _peer(self) -> str | None:
        return None if self.node == self._client.node else self.node

    def _check(self) -> None:
        self._client.check()
        if self._closed:
            raise ClosedError(f"Region {self.name or self.id} is closed. Open it again.")

    def _own_client(self) -> Client:
        self._check()
        if self._peer() is not None:
            raise NotLocalError(
                f"Region {self.name or self.id} is on node {self.node}. Pull it, or connect to that node."
            )
        return self._client

    def _post(self, action: str, body: Json | None) -> Region:
        return self._update(self._own_client().http.json("POST", path_of("regions", self.id, action), body))

    def _update(self, info: Json) -> Region:
        # Replies to two threads can arrive in either order, but a seal, a failure and a signal never go back.
        info["failure"] = self._info.get("failure") or info.get("failure")
        info["sealed"] |= self._info["sealed"]
        info["signal"] = max(info["signal"], self._info["signal"])
        self._info = info
        if info["sealed"]:
            sealing.freeze(self.id)
        return self

    def _source(self, layout: Layout) -> Source:
        hold = self._hold
        session = self._own_client().session
        if hold is None:
            info, hold = session.hold("open", {"region": self.id})
            self._client.add_holder(self)
            self._hold = hold
            if self._closed:  # By another thread, meanwhile.
                self._hold = None
            self._update(info)
        elif (changes := session.changes.count()) != hold.described_at:
            self._update(hold.describe())  # Another process may have sealed or failed it.
            hold.described_at = changes
        if self.failure is not None:
            raise RegionFailedError(f"Region {self.name or self.id} has failed: {self.failure}")
        return Source(self.id, hold, layout, self.sealed)

    def _bytes(self, length: int) -> bytes:
        """The first of a sealed region. Unlike a numpy view, this maps only the region, and not its whole slab."""
        if not self._client.local or not self.sealed:
            return self.read(0, length)
        return self._source(_layout.resolve(self._info, 0, length, "uint8")).unflagged_bytes().tobytes()

    def _is_mapped(self) -> bool:
        return self._client.local

    def _guards(self) -> _mlx.Guards:
        return self._mlx_guards

    def _pin(self) -> None:
        self._client.pinned.add(self)

    def _copy(self, layout: Layout) -> Bytes:
        if self._client.local:
            return super()._copy(layout)
        copied = np.empty(layout.length, np.uint8)
        self.read_into(copied, layout.offset)
        return copied
