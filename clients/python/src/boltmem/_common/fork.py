"""Cuts a forked child off from its parent's connections, so that it neither keeps them alive nor writes to them.

The views that it inherits get holds of their own instead.
"""

from __future__ import annotations

import os
import socket
import threading
import weakref
from typing import Protocol

from ..errors import ForkedError


class Holder(Protocol):
    def before_fork(self) -> None: ...

    def after_fork_in_parent(self) -> None: ...


_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
_holders: weakref.WeakSet[Holder] = weakref.WeakSet()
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


def tell_of_forks(holder: Holder) -> None:
    with _no_fork:
        _holders.add(holder)


def _prepare() -> None:
    _no_fork.acquire()
    for holder in list(_holders):
        holder.before_fork()


def _resume_parent() -> None:
    try:
        for holder in list(_holders):
            holder.after_fork_in_parent()
    finally:
        _no_fork.release()


def _start_child() -> None:
    _holders.clear()
    Origin.current.is_here = False
    Origin.current = Origin()
    for connection in list(_sockets):
        # close() would put it off while a response is being read, and shutdown() would end the parent's too.
        descriptor = connection.detach()
        if descriptor >= 0:
            os.close(descriptor)
    _no_fork.release()


os.register_at_fork(before=_prepare, after_in_parent=_resume_parent, after_in_child=_start_child)
