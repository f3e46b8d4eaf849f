"""What fits in a broker's capacity, what a refusal says, and how memory goes back to the system."""

import contextlib
import os
from pathlib import Path

import numpy as np
import pytest

import boltmem
from brokers import BrokerProcess, eventually
from checkpoints import save, write_index
from support import MIB, TOKEN, await_release, command_line, linux_only, mapped_at, shared_mappings


def test_three_shards_that_each_take_over_half_a_slab_load(tmp_path):
    for extra_bytes, name in enumerate("abc"):
        save(tmp_path / name, {name: np.full(140 * MIB + 50_000 * extra_bytes, ord(name), "uint8")})
    write_index(tmp_path, {name: name for name in "abc"})
    settings = {"boltmem.capacity": "512MB", "boltmem.slab-size": "256MB"}
    with BrokerProcess("solo", settings) as server, boltmem.connect(server.url) as broker:
        model = broker.load_model(tmp_path, "m")
        assert [model[name].numpy()[-1] for name in "abc"] == list(b"abc")


def refusal(broker, size):
    with pytest.raises(boltmem.NoRoomError) as caught:
        broker.create(size)
    return str(caught.value)


def test_a_refusal_names_what_is_in_the_way_and_only_remedies_that_exist(small_broker):
    assert "delete" not in refusal(small_broker, "9MiB").lower()

    small_broker.trim()
    pin = small_broker.create(1, name="pin")
    said = refusal(small_broker, 8 * MIB - 16_384)
    assert "in pieces: a slab of 272 KiB is kept by pin (16 KiB). To make room, delete regions, or raise" in said

    view = pin.numpy()
    pin.delete()
    said = refusal(small_broker, "8MiB")
    assert f"taken by pin (16 KiB, deleted but held by process {os.getpid()})" in said
    assert "end the holds" in said
    assert "delete regions" not in said
    del view
    await_release(small_broker, pin.id)
    assert small_broker.create("8MiB").size == 8 * MIB


def open_inodes():
    inodes = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            if os.readlink(descriptor).startswith("/memfd:"):
                inodes.add(descriptor.stat().st_ino)
    return inodes


@linux_only
def test_a_trim_frees_a_slab_in_this_process_too_but_not_under_a_view(small, small_broker):
    small_broker.trim()
    region = small_broker.create("6MiB")
    view = region.numpy()
    view[:] = 7
    inode = mapped_at(view.ctypes.data)
    assert int(inode) in open_inodes()
    region.delete()
    assert small_broker.trim() == {"slabs": 0, "bytes": 0}
    assert view.min() == 7

    del view
    assert small_broker.trim() == {"slabs": 1, "bytes": 6 * MIB}
    eventually(
        lambda: int(inode) not in open_inodes() and all(inode != each for _, _, each in shared_mappings()),
        "the slab to be unmapped and closed",
    )


def test_the_command_trims(small, small_broker):
    small_broker.trim()
    small_broker.create("2MiB", name="stays")
    region = small_broker.create("5MiB")
    region.delete()
    await_release(small_broker, region.id)
    trimmed = command_line(small, "trim", "--token", TOKEN)
    assert trimmed.stdout == "Released 5 MiB. The broker still has 2 MiB for regions.\n"
