"""A worker on a Mac has 256 descriptors, and a listener 128 places."""

import contextlib
import os
import resource
import socket
import tempfile
import threading
import time

import numpy as np
import pytest

import boltmem
from boltmem._local import frames
from brokers import BrokerProcess

SLABS = 300


@contextlib.contextmanager
def room_for(count):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(before[0], 256), before[1]))
    taken = []
    try:
        with contextlib.suppress(OSError):
            while True:
                taken.append(os.open(os.devnull, os.O_RDONLY))
        for _ in range(count):
            os.close(taken.pop())
        yield
    finally:
        for descriptor in taken:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture(scope="module")
def tiny_slabs():
    with BrokerProcess("tiny", {"boltmem.slab-size": "16KB"}) as server, boltmem.connect(server.url) as connection:
        yield connection


def test_a_worker_maps_more_slabs_than_it_has_descriptors(tiny_slabs):
    with room_for(24):
        regions = [tiny_slabs.create(shape=4096, dtype="int32") for _ in range(SLABS)]
        for number, region in enumerate(regions):
            region.numpy()[:] = number
        for region in regions:
            region.seal()
        # A view of a sealed region that has no read-only flag needs a mapping of its own.
        views = [region.dlpack() for region in regions]
    assert len({region.info["handle"]["slab"] for region in regions}) == SLABS
    assert [int(np.from_dlpack(view)[-1]) for view in views] == list(range(SLABS))


def test_a_worker_at_the_limit_is_told_so_and_keeps_its_connection(tiny_slabs):
    region = tiny_slabs.create("32KiB")
    with room_for(0), pytest.raises(boltmem.BoltmemError, match="too many open files"):
        region.numpy()
    region.numpy()[:] = 7
    assert region.read() == b"\7" * region.size


def test_a_full_backlog_is_waited_for_and_a_stale_socket_is_not():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.ExitStack() as stack:
        path = f"{folder}/s"

        def new_socket():
            return stack.enter_context(socket.socket(socket.AF_UNIX))

        listener = new_socket()
        listener.bind(path)
        listener.listen(1)
        while True:
            (caller := new_socket()).setblocking(False)
            if caller.connect_ex(path):
                break
        threading.Timer(0.1, lambda: stack.enter_context(listener.accept()[0])).start()
        frames._connect(new_socket(), path, time.monotonic() + 60)

        listener.close()
        with pytest.raises(ConnectionRefusedError):
            frames._connect(new_socket(), path, time.monotonic() + 3600)
