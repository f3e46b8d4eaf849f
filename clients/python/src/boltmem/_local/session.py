"""What a worker asks of the broker over the Unix socket, and the holds that it gets."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .._common.fork import Origin
from .._common.json import Json
from ..errors import BrokerGoneError, ForbiddenError, InvalidRequestError, NotLocalError, ProtocolError
from .changes import Changes
from .channel import Channel, ReenteredError, broker_gone
from .frames import Descriptor, Exchange, greet
from .mapping import Mapping, whole_pages
from .slabs import Slab, SlabFile, SlabTable
from .transfer_socket import TransferSocket

T = TypeVar("T")


class Address(NamedTuple):
    """How another process reaches the same broker: `boltmem.connect`, and its arguments."""

    connect: Callable[..., Any]
    url: str
    token: str | None
    ca_file: str | None
    socket: str


class Hold:
    """Keeps a region's bytes from reuse until the last reference to it goes. Every view has one."""

    def __init__(self, session: Session, number: int, info: Json, changes: int) -> None:
        self.session = session
        self._number = number
        self.offset: int = info["handle"]["offset"]
        self._size: int = info["size"]
        self._unused: list[tuple[Mapping, int, int]] = []
        """A protected mapping of the region, where the region lies in it, and from where no view has its pages yet."""
        self._slab_id: str = info["handle"]["slab"]
        self._slab: Slab | None = None
        self.described_at = changes
        """The count of changes from before its region was last described."""
        self.may_feed_cuda = False

    def describe(self) -> Json:
        return self.session.ask("describe", {"hold": self._number})

    def slab(self) -> Slab:
        if self._slab is None:
            self._slab = self.session.slab(self._slab_id)
        return self._slab

    def protected(self, offset: int, length: int) -> tuple[Mapping, int]:
        """Like `Slab.protected`. Views that follow one another, as a model's tensors do, need only one mapping."""
        try:
            mapping, at, unused = self._unused.pop()  # Atomic, so no two threads get the same pages.
        except IndexError:
            (mapping, at), unused = self.slab().protected(self.offset, whole_pages(self._size)), 0
        self._unused.append((mapping, at, max(unused, whole_pages(offset + length))))
        return (mapping, at + offset) if offset >= unused else self.slab().protected(self.offset + offset, length)

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        # An interrupt can leave __init__ unfinished; the channel then gives the hold back itself.
        if exiting() or not hasattr(self, "may_feed_cuda"):
            return
        if self.may_feed_cuda and self._slab is not None:
            self._slab.wait_for_cuda()
        self._release()

    def _release(self) -> None:
        self.session.release(self._number)


class Session:
    """Lives as long as its `Broker` is open or any of its holds lasts."""

    def __init__(self, address: Address, epoch: str, timeout: float, **hello: object) -> None:
        self.address = address
        self._path = path = address.socket
        try:
            connection, welcome = greet(path, timeout, **hello)
            self.channel = Channel(connection, path, timeout)
            if welcome.get("epoch") != epoch:
                raise NotLocalError(f"the socket {path} belongs to another broker, on node {welcome.get('node')}")
            self.changes = self.channel.call("changes", {}, Changes)
            self._slabs = SlabTable.of(epoch, path, timeout)
        except (OSError, ForbiddenError, ProtocolError) as cause:
            raise NotLocalError(f"its socket {path} cannot be used from here ({cause})") from None
        self._origin = Origin.current
        self.transfers = TransferSocket(path, epoch, address.token, timeout)

    def check(self) -> None:
        self._origin.check()
        if self._slabs.broker_gone():
            raise broker_gone(self._path)

    def ask(self, op: str, body: Json | bytes) -> Json:
        return self._call(op, body, lambda reply, _: reply)

    def tell(self, op: str, body: Json | bytes) -> None:
        """For clean-up, which a user's own finalizer may do in the middle of another call."""
        try:
            self.ask(op, body)
        except ReenteredError:
            self.channel.post(op, body)

    def leave(self) -> None:
        """Deletes the regions that this worker owns."""
        with contextlib.suppress(BrokerGoneError):  # They have gone already.
            self.tell("leave", {})

    def release(self, number: int) -> None:
        self.channel.post("release", b'{"hold":%d}' % number)

    def settle(self) -> None:
        """Releases have no reply, but the answer to any later request shows that they have been served."""
        with contextlib.suppress(InvalidRequestError):
            self.ask("describe", {"hold": 0})

    def hold(self, op: str, body: Json) -> tuple[Json, Hold]:
        changes = self.changes.count()
        return self._call(op, body, lambda reply, _: (reply["region"], self._take_hold(op, reply, changes)))

    def slab(self, slab_id: str) -> Slab:
        return self._slabs.get(slab_id, lambda: self._call("map", {"slab": slab_id}, _adopt_slab))

    def _call(self, op: str, body: Json | bytes, adopt: Callable[[Json, Exchange], T]) -> T:
        return self.channel.call(op, body, adopt)

    def _take_hold(self, op: str, reply: Json, changes: int) -> Hold:
        return Hold(self, reply["hold"], reply["region"], changes)


def _adopt_slab(reply: Json, exchange: Exchange) -> SlabFile:
    return SlabFile(Descriptor(exchange.require_descriptor()), reply["size"])
