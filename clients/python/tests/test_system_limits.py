"""A broker under a real `ulimit` names the limit and its remedy, and goes on serving."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import boltmem
from brokers import REPOSITORY, BrokerProcess, eventually
from support import MIB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These limits bind slabs and MRs only on Linux.")

OPEN_FILES = 150
SETTINGS = {
    "boltmem.capacity": "64MiB",
    "boltmem.slab-size": "4MiB",
    # A link process or a search for devices that is started again and again would take and free descriptors.
    "boltmem.rdma.max-attempts": 1,
    "boltmem.rdma.devices": "rdma_en2",
}


@pytest.fixture(scope="module")
def verbs_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verbs")
    sources, library = REPOSITORY / "native" / "test", folder / "libmemlock.so"
    subprocess.run(["make", "-s", "-C", sources / "thunderbolt", f"OUT={folder}", "lib"], check=True)
    flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-Wl,--no-as-needed"]
    subprocess.run(["cc", *flags, sources / "memlock.c", folder / "librdma.so", "-ldl", "-o", library], check=True)
    (folder / "fabric").mkdir()
    (folder / "thunderbolt.conf").write_text(
        f"fabric {folder / 'fabric'}\nport rdma_en2 cable=a ip=127.0.0.1 second_process=allow\n"
    )
    return library


@pytest.fixture(scope="module")
def limited(verbs_library):
    # `ulimit -f` counts blocks of 512 bytes, and `-l` KiB.
    prelude = f"ulimit -n {OPEN_FILES} && ulimit -f {16 * MIB // 512} && ulimit -l 64"
    with BrokerProcess("limited", {**SETTINGS, "boltmem.rdma.library": verbs_library}, prelude=prelude) as server:
        yield server


def descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


def times_the_acceptor_slept(server):
    for thread in Path(f"/proc/{server.process.pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = dict(line.split(":\t", 1) for line in (thread / "status").read_text().splitlines() if "\t" in line)
            # The kernel cuts "boltmem-worker-accept" short.
            if status["Name"] == "boltmem-worker-":
                return int(status["voluntary_ctxt_switches"])
    return pytest.fail("the thread that accepts workers has died")


def assert_memlock_is_named(server, limit):
    with boltmem.connect(server.url, local=True) as broker:
        region = broker.create(8)
        region.numpy()[:] = 1
        assert f"memlock limit is {limit}; raise it with `ulimit -l unlimited`" in region.info["unavailable"]["verbs"]
        with pytest.raises(boltmem.RequirementNotMetError, match="ulimit -l"):
            broker.create(8, require=["verbs"])


def test_a_low_memlock_limit(limited):
    assert_memlock_is_named(limited, "64 KiB")


def test_a_memlock_limit_of_zero(verbs_library):
    with BrokerProcess("none", {**SETTINGS, "boltmem.rdma.library": verbs_library}, prelude="ulimit -l 0") as server:
        assert_memlock_is_named(server, "0 bytes")


def test_a_file_size_limit_below_a_slab(limited):
    with boltmem.connect(limited.url, local=False) as broker:
        with pytest.raises(boltmem.NoRoomError, match=r"slab of 17 MiB.* size is 16 MiB.*`ulimit -f unlimited`"):
            broker.create(17 * MIB)
        broker.create(MIB).delete()


def test_running_out_of_descriptors(limited):
    complaint = "Cannot accept a worker connection"
    remedy = f"The limit is {OPEN_FILES} open files; raise it with `ulimit -n`"
    with boltmem.connect(limited.url, local=True) as broker, contextlib.ExitStack() as crowd:
        broker.create(8, name="earlier").numpy()[:] = 7
        before = descriptors(limited)
        for _ in range(OPEN_FILES - before + 20):
            crowd.enter_context(socket.socket(socket.AF_UNIX)).connect(str(limited.socket))
        eventually(lambda: complaint in limited.log(), "the descriptors to run out")
        assert remedy in limited.log()

        with pytest.raises(boltmem.NoRoomError, match=remedy):
            broker.create(8 * MIB)
        assert broker.create(8).numpy().sum() == 0
        # A thread that spins never sleeps.
        slept = times_the_acceptor_slept(limited)
        eventually(lambda: times_the_acceptor_slept(limited) >= slept + 2, "the acceptor to pause between attempts")
        assert limited.log().count(complaint) <= 2

        crowd.close()
        eventually(lambda: descriptors(limited) <= before + 2, "the descriptors to come back")
        with boltmem.connect(limited.url, local=True) as later:
            assert later.open("earlier").numpy().tolist() == [7] * 8
            later.create(8 * MIB).numpy()[:] = 1
    assert " ERROR " not in limited.log()
