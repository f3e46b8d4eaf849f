"""Passes connections on loopback to another port, and shows each piece of them to a function first."""

from __future__ import annotations

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def forwarding(port: int, see: Callable[[bytes], object], at: tuple[str, int] = ("127.0.0.1", 0)) -> Iterator[int]:
    """Gives the port to connect to. A piece waits while `see` runs."""

    def copy(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(1 << 18):
                see(piece)
                sink.sendall(piece)
        with sink, contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def accept() -> None:
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for way in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=way, daemon=True).start()

    with socket.create_server(at) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
