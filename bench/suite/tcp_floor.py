"""The kernel's share of a TCP transfer: the same memory through loopback streams, with no checksum or protocol."""

from __future__ import annotations

import contextlib
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import boltmem
from harness.namespace import CONGESTION_CONTROL

CALL_BYTES = 1 << 20
TIMEOUT_SECONDS = 120


def _streams(stack: contextlib.ExitStack, count: int) -> list[tuple[socket.socket, socket.socket]]:
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    streams = []
    for _ in range(count):
        sending = stack.enter_context(socket.socket())
        sending.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, CONGESTION_CONTROL.encode())
        sending.connect(listener.getsockname())
        streams.append((sending, stack.enter_context(listener.accept()[0])))
    # Ends any thread that is still blocked.
    for end in (end for stream in streams for end in stream):
        stack.callback(end.shutdown, socket.SHUT_RD)
    return streams


def bare_seconds(source: boltmem.Region, destination: boltmem.Region, *, sendfile: bool, stream_count: int) -> float:
    """The threads spend their time in system calls, outside Python's lock."""
    sent, received = source.memoryview(), destination.memoryview()
    session = source._client.session
    slab, start = session.slab(source.info["handle"]["slab"])._file().descriptor, source.info["handle"]["offset"]
    share = len(sent) // stream_count

    def send(stream: socket.socket, at: int) -> None:
        end = at + share
        while at < end:
            count = min(CALL_BYTES, end - at)
            at += (
                os.sendfile(stream.fileno(), slab.number, start + at, count)
                if sendfile
                else stream.send(sent[at : at + count])
            )

    def receive(stream: socket.socket, at: int) -> None:
        end = at + share
        while at < end and (count := stream.recv_into(received[at : min(end, at + CALL_BYTES)], 0, socket.MSG_WAITALL)):
            at += count

    with ThreadPoolExecutor(2 * stream_count) as threads, contextlib.ExitStack() as stack:
        streams = _streams(stack, stream_count)
        began = time.perf_counter()
        for work in [
            threads.submit(end, stream, number * share)
            for number, pair in enumerate(streams)
            for end, stream in zip((send, receive), pair, strict=True)
        ]:
            work.result(TIMEOUT_SECONDS)
        return time.perf_counter() - began
