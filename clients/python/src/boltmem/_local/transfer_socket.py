"""Starts and awaits transfers over the Unix socket, which costs a fraction of an HTTP request."""

from __future__ import annotations

import contextlib
import socket
import time

from .._common.json import Json
from ..errors import ApiError, BoltmemError, LimitExceededError, from_problem
from .channel import explained
from .frames import Exchange, greet

MAX_WAIT_MS = 50
"""A wait keeps one of the broker's few threads for these connections, so it is made in parts."""
MAX_WAITS = 20
"""Beside a longer wait, an HTTP request costs little."""


class TransferSocket:
    """One connection, opened at its first use. It carries no holds, so an interrupted call just drops it."""

    def __init__(self, path: str, epoch: str, token: str | None, timeout: float) -> None:
        self._path = path
        self._epoch = epoch
        self._token = token
        self._timeout = timeout
        # Empty while a call has the connection. pop and append are atomic, so a finalizer meets no lock.
        self._free: list[socket.socket | None] = [None]

    def __del__(self) -> None:
        for connection in self._free:
            if connection is not None:
                connection.close()

    def ask(self, op: str, body: Json | bytes) -> Json | None:
        """Returns None, with nothing changed, if the caller must use HTTP: the connection is busy, or has no room."""
        try:
            connection = self._free.pop()
        except IndexError:
            return None
        reusable = None
        try:
            connection = connection or self._connect()
            if connection is None:
                return None
            reply = self._exchange(connection, op, body)
            reusable = connection
            return reply
        except ApiError as refusal:
            reusable = connection
            if isinstance(refusal, LimitExceededError):
                return None
            raise
        finally:
            self._free.append(reusable)
            if connection is not None and reusable is None:
                connection.close()

    def _connect(self) -> socket.socket | None:
        with contextlib.suppress(OSError, BoltmemError):
            connection, welcome = greet(self._path, self._timeout, transfers=True, token=self._token)
            if welcome.get("epoch") == self._epoch:
                return connection
            connection.close()
        return None

    def _exchange(self, connection: socket.socket, op: str, body: Json | bytes) -> Json:
        exchange = Exchange(op, body)
        deadline = time.monotonic() + self._timeout + MAX_WAIT_MS / 1000
        try:
            exchange.send(connection, deadline)
            outcome, reply = exchange.receive(connection, deadline)
        except OSError as cause:
            raise explained(cause, self._path, op, self._timeout) from cause
        if outcome == "error":
            raise from_problem(reply)
        return reply
