"""A worker's connection: one exchange at a time, from any thread and from finalizers."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from .._common.fork import Origin, tell_of_forks
from .._common.json import Json
from ..errors import BoltmemError, BrokerGoneError, DeadlineError, from_problem
from .frames import Descriptor, Exchange

T = TypeVar("T")

_FINALIZER_WAIT_SECONDS = 1.0


class ReenteredError(BoltmemError):
    """A finalizer or a signal handler made a call while its own thread was in the middle of one."""


def broker_gone(path: str) -> BrokerGoneError:
    return BrokerGoneError(f"The broker at {path} has stopped or restarted. Call boltmem.connect() again.")


def explained(failure: OSError, path: str, op: str, timeout: float) -> BoltmemError:
    if isinstance(failure, (TimeoutError, BlockingIOError)):
        return DeadlineError(
            f"The broker at {path} did not answer {op} within {timeout:g} s. "
            "If it is only slow, raise connect()'s timeout."
        )
    return broker_gone(path)


class Channel:
    """The connection closes when the last reference to this goes."""

    def __init__(self, connection: socket.socket, path: str, timeout: float) -> None:
        self._connection = connection
        self._path = path
        self._timeout = timeout
        self._origin = Origin.current
        # Re-entrant only so that re-entry can be told from waiting for another thread.
        self._lock = threading.RLock()
        self._busy = False
        self._stalled = False
        # An exchange stays at the head until it is settled, so the next caller finishes one that was interrupted.
        self._queue: deque[Exchange] = deque()
        self._childs_pipe: Descriptor | None = None
        """In a forked child, the broker keeps the inherited views' memory for as long as this is open."""
        tell_of_forks(self)

    def __del__(self) -> None:
        self._connection.close()

    def call(self, op: str, body: Json | bytes, adopt: Callable[[Json, Exchange], T], wait: float = 0) -> T:
        """`adopt` takes charge of what the reply grants. If it is never reached, the grant is given back.

        `wait` is how many seconds the request lets the broker wait, which are added to the timeout.
        """
        self._origin.check()
        exchange = Exchange(op, body)
        timeout = self._timeout + wait
        deadline = time.monotonic() + timeout
        taken: list[bool] = []
        try:
            # As in _frames: an interrupt cannot come between taking the lock and recording that.
            taken.extend(map(self._lock.acquire, (True,), (self._timeout,)))
            if not taken[0]:
                raise TimeoutError
            if self._busy:
                raise ReenteredError(f"Cannot {op} from a finalizer or signal handler that interrupted another call.")
            try:
                self._busy = True
                return self._exchange(exchange, adopt, deadline)
            finally:
                self._busy = False
        except OSError as cause:
            raise explained(cause, self._path, op, timeout) from cause
        finally:
            if taken == [True]:
                self._lock.release()
            self._flush()

    def post(self, op: str, body: Json | bytes) -> None:
        """Sends a request that has no reply. It never raises or waits for the lock, so finalizers may call it."""
        if self._origin.is_here:
            self._queue.append(Exchange(op, body, wants_reply=False))
            self._flush()

    def close(self) -> None:
        """Ends its holds. Later calls find the broker gone."""
        with self._lock:
            self._connection.close()

    def before_fork(self) -> None:
        """The request is ahead of this process's later releases, and of its end."""
        reading, self._childs_pipe = map(Descriptor, os.pipe())
        self._queue.append(Exchange("fork", {}, wants_reply=False, attached=reading))
        self._flush()

    def after_fork_in_parent(self) -> None:
        self._childs_pipe = None

    def _exchange(self, exchange: Exchange, adopt: Callable[[Json, Exchange], T], deadline: float) -> T:
        self._stalled = True
        while self._queue:
            self._settle_head(deadline)
        self._queue.appendleft(exchange)
        exchange.send(self._connection, deadline)
        op, reply = exchange.receive(self._connection, deadline)
        self._stalled = False
        if op == "error":
            self._queue.popleft()
            raise from_problem(reply)
        result = adopt(reply, exchange)
        self._queue.popleft()
        return result

    def _settle_head(self, deadline: float) -> None:
        exchange = self._queue[0]
        exchange.send(self._connection, deadline)
        if exchange.wants_reply:
            op, reply = exchange.receive(self._connection, deadline)
            if op == "ok":
                self._give_back(exchange, reply)
        self._queue.popleft()

    def _give_back(self, abandoned: Exchange, reply: Json) -> None:
        """Safe to repeat, since hold numbers and region ids are never reused."""
        if abandoned.op == "create":
            self._queue.append(Exchange("delete", {"region": reply["region"]["id"]}, wants_reply=False))
        if "hold" in reply:
            self._queue.append(Exchange("release", {"hold": reply["hold"]}, wants_reply=False))
        if (descriptor := abandoned.take_descriptor()) is not None:
            os.close(descriptor)

    def _flush(self) -> None:
        """Whoever has the lock comes here after letting it go, so what is queued meanwhile is not forgotten."""
        while self._queue:
            taken: list[bool] = []
            try:
                taken.extend(map(self._lock.acquire, (False,)))
                if not taken[0] or self._busy or not self._drain():
                    return
            finally:
                if taken == [True]:
                    self._lock.release()

    def _drain(self) -> bool:
        try:
            self._busy = True
            while self._queue:
                try:
                    # A stalled broker costs one finalizer a wait, not each of them.
                    self._settle_head(0 if self._stalled else time.monotonic() + _FINALIZER_WAIT_SECONDS)
                    self._stalled = False
                except (TimeoutError, BlockingIOError):
                    self._stalled = True
                    return False
                except OSError:
                    self._queue.popleft()  # The broker has gone, but the next one may still read of a fork.
        finally:
            self._busy = False
        return True
