"""A 4 KiB transfer from Python, from its submission until it is done, beside a TCP ping-pong between two Pythons."""

from __future__ import annotations

import contextlib
import functools
import itertools
import multiprocessing
import socket
import statistics
from collections.abc import Callable, Iterator

from harness import rig
from harness.rig import KIB, MIB
from harness.rows import Row, Target, in_turns

PIECE = 4 * KIB
CALLS = 1000
ROUNDS = 7
WARM_UPS = 10


def median_seconds(call: Callable[[], object]) -> float:
    return statistics.median(rig.seconds(call) for _ in range(CALLS))


def _acknowledge(address: tuple[str, int]) -> None:
    with socket.create_connection(address) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        piece = bytearray(PIECE)
        while connection.recv_into(piece, PIECE, socket.MSG_WAITALL):
            connection.send(b"!")


@contextlib.contextmanager
def ping_pong() -> Iterator[Callable[[], object]]:
    """Sends a piece to another process, and waits for one byte in reply."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        context = multiprocessing.get_context("spawn")
        context.Process(target=_acknowledge, args=(listener.getsockname(),), daemon=True).start()
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            piece = bytes(PIECE)
            yield lambda: (connection.send(piece), connection.recv(1))


def measure() -> list[Row]:
    with rig.pair("latency", {"boltmem.capacity": 64 * MIB}) as (sender, receiver), ping_pong() as ping:
        source, destination = sender.create(CALLS * PIECE), receiver.create(CALLS * PIECE)
        sent, received = rig.fill_distinct(source.numpy()), destination.numpy()
        pieces = itertools.cycle([(offset, offset, PIECE)] for offset in range(0, source.size, PIECE))

        def checked(transfer: Callable[[], object]) -> float:
            received[:] = 0
            median = median_seconds(transfer)
            rig.check_equal(received, sent, "the destination")
            return median

        def push() -> None:
            sender.push(source, destination.node, destination, segments=next(pieces)).wait()

        def pull() -> None:
            receiver.pull(source, source.node, destination, segments=next(pieces)).wait()

        contenders: dict[str, Callable[[], float]] = {"ping": lambda: median_seconds(ping)}
        contenders |= {call.__name__: functools.partial(checked, call) for call in (push, pull)}
        times = in_turns(contenders, ROUNDS, WARM_UPS)

    peer = "a TCP ping-pong in Python", times["ping"]
    return [
        Row("Push 4 KiB", "s", times["push"], *peer, Target("at most", 4)),
        Row("Pull 4 KiB", "s", times["pull"], *peer),
    ]
