"""Carries all connections between two brokers on loopback, and harms the ones that it is told to."""

from __future__ import annotations

import contextlib
import random
import re
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

End = Literal["dialer", "acceptor"]

CONTROL, STREAM, SIDE_CHANNEL = "control", "tcp", "rdma"
"""What a connection is for, in the words of its hello."""
TUNNELS = ("tunnel", "callBack")
"""The acceptor gets a connection for a tunnel by asking the dialer to call back."""

_PURPOSE = re.compile(rb'"purpose":"(\w+)')
_OPENING_CHUNKS = 3
_MIN_REQUEST_BYTES = 32
_MIN_ORDER_BYTES = 300
_MIN_PAYLOAD_BYTES = 20_000


@dataclass
class Damage:
    """Flips a bit in each of the next chunks: of region bytes if `payload`, and else of messages."""

    purpose: str
    payload: bool
    flips_left: int
    rng: random.Random

    def apply(self, purpose: str | None, chunk: memoryview) -> None:
        if self.flips_left > 0 and purpose == self.purpose and (places := self._places(chunk)):
            self.flips_left -= 1
            chunk[self.rng.choice(places)] ^= 1

    def _places(self, chunk: memoryview) -> Sequence[int]:
        if self.purpose == CONTROL:
            # It is encrypted, so only its length tells an order from a heartbeat.
            return range(len(chunk)) if len(chunk) >= _MIN_ORDER_BYTES else []
        is_payload = len(chunk) >= _MIN_PAYLOAD_BYTES
        return range(len(chunk)) if is_payload == self.payload and len(chunk) >= _MIN_REQUEST_BYTES else []


class Connection:
    def __init__(self, proxy: Proxy, dialer: socket.socket, acceptor: socket.socket) -> None:
        self.purpose: str | None = None
        self.flowing = threading.Event()
        self.flowing.set()
        self._proxy = proxy
        self._ends: dict[End, socket.socket] = {"dialer": dialer, "acceptor": acceptor}
        self._half_open = False
        self._pumps = [
            threading.Thread(target=self._pump, args=way, daemon=True)
            for way in ((dialer, acceptor), (acceptor, dialer))
        ]
        for end in self._ends.values():
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for pump in self._pumps:
            pump.start()

    @property
    def is_open(self) -> bool:
        """Whether either broker still has its end."""
        return any(pump.is_alive() for pump in self._pumps)

    def cut(self) -> None:
        for end in self._ends.values():
            _shut(end)
        self.flowing.set()

    def leave_half_open(self, deceived: End) -> None:
        """Closes the other end. This one hears nothing more, and what it sends is lost."""
        self._half_open = True
        _shut(self._ends["acceptor" if deceived == "dialer" else "dialer"])

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        buffer = memoryview(bytearray(1 << 18))
        chunks = 0
        with source, contextlib.suppress(OSError):
            while length := source.recv_into(buffer):
                chunk = buffer[:length]
                chunks += 1
                if chunks <= _OPENING_CHUNKS and self.purpose is None and (hello := _PURPOSE.search(chunk)):
                    self.purpose = hello[1].decode()
                elif chunks > _OPENING_CHUNKS and (damage := self._proxy.damage):
                    damage.apply(self.purpose, chunk)
                self.flowing.wait()
                if not self._half_open:
                    with contextlib.suppress(OSError):
                        sink.sendall(chunk)
        self.flowing.wait()
        if not self._half_open:
            _shut(sink)


class Proxy:
    def __init__(self) -> None:
        self.target: int | None = None
        """The acceptor's peer port, while it has one."""
        self.damage: Damage | None = None
        self._connections: list[Connection] = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def connections(self, *purposes: str) -> list[Connection]:
        return [each for each in self._connections if each.is_open and each.purpose in purposes]

    def close(self) -> None:
        _shut(self._listener)
        self._listener.close()
        for connection in self._connections:
            connection.cut()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, dialer: socket.socket) -> None:
        try:
            if (target := self.target) is None:
                raise ConnectionRefusedError
            acceptor = socket.create_connection(("127.0.0.1", target))
        except OSError:
            dialer.close()
        else:
            still_open = [each for each in self._connections if each.is_open]
            self._connections = [*still_open, Connection(self, dialer, acceptor)]


def _shut(end: socket.socket) -> None:
    """Wakes the thread that reads it, which then closes it."""
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
