"""Cuts a forked child off from its parent's connections, so that it neither keeps them alive nor writes to them."""

from __future__ import annotations

import os
import socket
import threading
import weakref

from .errors import ForkedError

_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
_no_fork = threading.RLock()


class Origin:
    """The process that made an object."""

    current: Origin

    def __init__(self) -> None:
        self._pid = os.getpid()
        self.is_here = True

    def check(self) -> None:
        if not self.is_here:
            raise ForkedError(
                f"This connection belongs to process {self._pid}, which forked this one. "
                "Call boltmem.connect() in the child, and open its regions again."
            )


Origin.current = Origin()


def close_in_children(connection: socket.socket) -> None:
    with _no_fork:
        _sockets.add(connection)


def unix_socket() -> socket.socket:
    # A fork on another thread between these two steps would leave the child an unlisted copy.
    with _no_fork:
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        _sockets.add(connection)
    return connection


def _start_child() -> None:
    Origin.current.is_here = False
    Origin.current = Origin()
    for connection in list(_sockets):
        # close() would put it off while a response is being read, and shutdown() would end the parent's too.
        descriptor = connection.detach()
        if descriptor >= 0:
            os.close(descriptor)
    _no_fork.release()


os.register_at_fork(before=_no_fork.acquire, after_in_parent=_no_fork.release, after_in_child=_start_child)
