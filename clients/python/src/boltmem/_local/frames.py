"""One request and its reply on the Unix socket, in a form that an exception at any point leaves resumable.

The connection carries this process's holds, so it cannot be dropped just because Ctrl-C came in mid-frame. Python runs
signal handlers between bytecodes. `results.extend(map(call, ...))` makes a system call and stores its result with no
bytecode in between, so no sent or received byte is ever lost count of.
"""

from __future__ import annotations

import array
import errno
import json
import os
import select
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

from .._common import fork
from .._common.json import Json, encode
from ..errors import BoltmemError, LimitExceededError, ProtocolError, from_problem

VERSION = 1
LENGTH_BYTES = 4
_MAX_REQUEST_BYTES = 1 << 20
_READ_BYTES = 1 << 14
# Most replies come sooner than a sleeping processor wakes.
_AWAKE_SECONDS = 100e-6
# On macOS, sched_yield and a poll with no timeout can both sleep.
_give_way = os.sched_yield if sys.platform == "linux" else lambda: None
_SEND_BUFFER_BYTES = 256 << 10
"""macOS gives 8 KiB."""
_CONTROL_BYTES = socket.CMSG_SPACE(array.array("i").itemsize)
_SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)
_RECEIVE_FLAGS = getattr(socket, "MSG_CMSG_CLOEXEC", 0)


def parse(payload: bytes) -> tuple[str, Json]:
    """The op and the body of a frame, given without its length."""
    head, _, body = payload.partition(b"\n")
    try:
        return head.partition(b" ")[0].decode(), json.loads(body.decode())
    except ValueError:
        raise ProtocolError(f"The socket sent something other than a boltmem frame: {payload[:80]!r}.") from None


def _await(connection: socket.socket, event: int, deadline: float) -> None:
    """A socket's own timeout would cost two more system calls for each read and each write."""
    poll = select.poll()
    poll.register(connection, event)
    if not poll.poll(max(0.0, deadline - time.monotonic()) * 1000):
        raise TimeoutError


class Descriptor:
    """Closes when the last reference to it goes."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        close(self.number)


class Exchange:
    """It takes a connection that does not block."""

    __slots__ = ("_attached", "_frame", "_received", "_sent", "op", "wants_reply")

    def __init__(
        self, op: str, body: Json | bytes, *, wants_reply: bool = True, attached: Descriptor | None = None
    ) -> None:
        # One reply is outstanding at most, so ids need not differ.
        payload = b"%b %d\n%b" % (op.encode(), wants_reply, body if isinstance(body, bytes) else encode(body))
        if len(payload) > _MAX_REQUEST_BYTES:
            raise LimitExceededError(f"The request has {len(payload)} bytes; the limit is {_MAX_REQUEST_BYTES}.")
        self.op = op
        self.wants_reply = wants_reply
        self._attached = attached
        self._frame = len(payload).to_bytes(LENGTH_BYTES, "big") + payload
        self._sent: list[int] = []
        self._received: list[tuple[bytes, list[tuple[int, int, bytes]], int, Any]] = []

    def send(self, connection: socket.socket, deadline: float) -> None:
        while (sent := sum(self._sent)) < len(self._frame):
            try:
                if self._attached is None or sent:
                    self._sent.extend(map(connection.send, (self._frame[sent:],), (_SEND_FLAGS,)))
                else:
                    rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [self._attached.number])
                    self._sent.extend(map(connection.sendmsg, ([self._frame],), ([rights],), (_SEND_FLAGS,)))
            except BlockingIOError:
                _await(connection, select.POLLOUT, deadline)

    def receive(self, connection: socket.socket, deadline: float, *, exactly: bool = False) -> tuple[str, Json]:
        """`exactly` costs a second read, and leaves any later frame unread."""
        received = self._received
        awake_until = time.monotonic() + _AWAKE_SECONDS
        while True:
            data = b"".join([part[0] for part in received])
            wanted = LENGTH_BYTES + (int.from_bytes(data[:LENGTH_BYTES], "big") if len(data) >= LENGTH_BYTES else 0)
            if len(data) >= wanted:
                return parse(data[LENGTH_BYTES:wanted])
            if received and not received[-1][0]:
                raise ConnectionResetError("it closed the socket")
            count = min(wanted - len(data), _READ_BYTES) if exactly else _READ_BYTES
            while True:
                try:
                    received.extend(map(connection.recvmsg, (count,), (_CONTROL_BYTES,), (_RECEIVE_FLAGS,)))
                    break
                except BlockingIOError:
                    if time.monotonic() < awake_until:
                        _give_way()
                    else:
                        _await(connection, select.POLLIN, deadline)
                except OSError as failure:
                    # At the limit on descriptors macOS drops the one that came, and keeps the bytes for the next call.
                    if failure.errno != errno.EMSGSIZE:
                        raise

    def take_descriptor(self) -> int | None:
        """The descriptor that came with the reply, which the caller then owns."""
        for _, control, _, _ in self._received:
            if control:
                descriptor = array.array("i", control.pop()[2])[0]
                os.set_inheritable(descriptor, False)
                return descriptor
        return None

    def require_descriptor(self) -> int:
        if (descriptor := self.take_descriptor()) is None:
            raise BoltmemError("A descriptor did not arrive: this process has too many open files. Raise ulimit -n.")
        return descriptor


def greet(path: str, timeout: float, **fields: object) -> tuple[socket.socket, Json]:
    """Connects, and returns the connection with the broker's reply to a `hello` with these fields."""
    connection = fork.unix_socket()
    try:
        deadline = time.monotonic() + timeout
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        _connect(connection, path, deadline)
        connection.setblocking(False)
        hello = Exchange("hello", {"version": VERSION, **fields})
        try:
            hello.send(connection, deadline)
        except BrokenPipeError:
            deadline = 0  # A broker that refuses at once has left its reason to be read.
        op, body = hello.receive(connection, deadline, exactly=True)
        if op == "error":
            raise from_problem(body)
    except BaseException:
        connection.close()
        raise
    return connection, body


def _connect(connection: socket.socket, path: str, deadline: float) -> None:
    connection.settimeout(max(0.0, deadline - time.monotonic()))
    while True:
        try:
            return connection.connect(path)
        except (BlockingIOError, ConnectionRefusedError):
            # What Linux and macOS answer when the listener's backlog is full.
            if time.monotonic() > deadline or not _is_bound(path):
                raise
            time.sleep(0.01)


def _is_bound(path: str) -> bool:
    """A datagram is refused if the socket's file is stale, and has the wrong type if somebody listens."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(path) == errno.EPROTOTYPE
