"""A session that follows its broker through restarts."""

from __future__ import annotations

import contextlib
import secrets
import threading
import time
import weakref
from collections.abc import Callable

from .._common.json import Json
from ..errors import BoltmemError, BrokerGoneError, InvalidRequestError, RegionNotFoundError
from .changes import Changes
from .channel import Channel, ReenteredError
from .frames import Exchange, greet
from .session import Address, Hold, Session, T
from .slabs import SlabTable
from .transfer_socket import TransferSocket

_RETRY_SECONDS = 0.1
_HOLDS_AT_ONCE = 10_000


class ReconnectingSession(Session):
    """A thread declares its holds to the next broker, and only then closes the connection that stood for them."""

    def __init__(self, address: Address, epoch: str, timeout: float) -> None:
        self._name = "wr_" + secrets.token_hex(8)
        self._epoch, self._timeout = epoch, timeout
        self._held: dict[int, str] = {}
        self._last_hold = 0
        self._last_created: str | None = None
        self._has_left = False
        self._replaced = threading.Event()
        """Set, and replaced itself, once the next broker is connected."""
        super().__init__(address, epoch, timeout, worker=self._name)
        self._slabs.when_gone(self)

    def check(self) -> None:
        self._repeating(super().check)

    def tell(self, op: str, body: Json | bytes) -> None:
        replaced = self._replaced
        try:
            super().tell(op, body)
        except RegionNotFoundError:
            if not replaced.is_set():  # Or else the earlier broker may have deleted it, and not lived to say so.
                raise

    def leave(self) -> None:
        """Does not wait for a broker. The next one is told."""
        self._has_left = True
        try:
            self.channel.call("leave", {}, lambda reply, _: reply)
        except (BrokerGoneError, ReenteredError):
            self.channel.post("leave", {})

    def release(self, number: int) -> None:
        self._held.pop(number, None)
        super().release(number)

    def _take_hold(self, op: str, reply: Json, changes: int) -> Hold:
        hold = super()._take_hold(op, reply, changes)
        self._last_hold = reply["hold"]
        self._held[reply["hold"]] = reply["region"]["id"]
        if op == "create":
            self._last_created = reply["region"]["id"]
        return hold

    def _call(self, op: str, body: Json | bytes, adopt: Callable[[Json, Exchange], T]) -> T:
        return self._repeating(lambda: self.channel.call(op, body, adopt))

    def _repeating(self, call: Callable[[], T]) -> T:
        deadline = time.monotonic() + self._timeout
        while True:
            replaced = self._replaced
            try:
                return call()
            except BrokerGoneError:
                pass
            if not replaced.wait(deadline - time.monotonic()):
                raise BrokerGoneError(
                    f"The broker at {self._path} has stopped, and has not come back within {self._timeout:g} s. "
                    "This connection goes on when it does."
                )

    def broker_went(self) -> None:
        threading.Thread(target=_keep_trying, args=[weakref.ref(self)], name="boltmem-reconnect", daemon=True).start()

    def reconnect(self) -> None:
        connection, welcome = greet(self._path, self._timeout, worker=self._name)
        channel, epoch = Channel(connection, self._path, self._timeout), welcome["epoch"]
        try:
            slabs = SlabTable.of(epoch, self._path, self._timeout)
            if epoch != self._epoch:  # Or else only the stream of events had ended.
                self._move_to(channel, epoch)
        finally:
            if channel is not self.channel:
                channel.close()
        self._slabs = slabs
        replaced, self._replaced = self._replaced, threading.Event()
        replaced.set()
        slabs.when_gone(self)

    def _move_to(self, channel: Channel, epoch: str) -> None:
        earlier = self.channel
        with contextlib.suppress(BrokerGoneError, InvalidRequestError):
            # Another thread may still be reading the earlier broker's last reply, which comes before this.
            earlier.call("describe", {"hold": 0}, lambda reply, _: reply)
        held = list(self._held.copy().items())
        known = {"lastHold": self._last_hold, "epoch": self._epoch, "lastCreated": self._last_created}
        for start in range(0, len(held) + 1, _HOLDS_AT_ONCE):
            holds = {str(number): region for number, region in held[start : start + _HOLDS_AT_ONCE]}
            channel.call("resume", {"holds": holds, **known}, lambda reply, _: reply)
        changes = channel.call("changes", {}, Changes)
        changes.base = self.changes.count() + 1
        self._epoch, self._last_created = epoch, None
        self.transfers = TransferSocket(self._path, epoch, self.address.token, self._timeout)
        self.channel, self.changes = channel, changes
        earlier.close()
        # What was sent meanwhile may have gone to the earlier connection.
        for number in dict(held).keys() - self._held.copy().keys():
            self.release(number)
        if self._has_left:
            channel.post("leave", {})


def _keep_trying(reference: weakref.ref[ReconnectingSession]) -> None:
    """For as long as the session lives, which this does not prolong. Nobody waits for it without a deadline."""
    while (session := reference()) is not None:
        with contextlib.suppress(OSError, BoltmemError):
            session.reconnect()
            return
        del session
        time.sleep(_RETRY_SECONDS)
