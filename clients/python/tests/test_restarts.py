"""Regions, views and connections through restarts of a broker that has a keeper."""

import contextlib
import gc
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import boltmem
from brokers import QUICK_START, REPOSITORY, BrokerProcess, eventually, jar
from support import MIB, command_line, delete_regions, linux_only, names, next_line, stopped, worker

pytestmark = [pytest.mark.long, linux_only]

KEEPING = {"boltmem.restart.keep-regions": "true", "boltmem.capacity": "64MB", "boltmem.rdma.enabled": "false"}


@pytest.fixture(scope="module")
def running():
    with BrokerProcess("kept", KEEPING) as server:
        yield server


@pytest.fixture
def server(running):
    yield running
    gc.collect()
    delete_regions(running)
    eventually(lambda: running.get("/node")["usedBytes"] == 0, "all memory to be free")


@pytest.fixture
def own_server():
    with BrokerProcess("kept", KEEPING) as server:
        yield server


def restart_of(server):
    return server.get("/node")["restart"]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def filled(broker, value, size=MIB, **options):
    region = broker.create(size, **options)
    region.numpy()[:] = value
    return region


def overwrite_all_free_memory(server):
    with boltmem.connect(server.url) as other, contextlib.suppress(boltmem.NoRoomError):
        while True:
            filled(other, 255)


def stop(server, *options):
    command = [REPOSITORY / "bin/boltmem", "stop", "--socket", server.socket, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def refusal_of(server):
    assert server.start().process.wait(120) != 0
    return server.log()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_what_survives(server, number):
    with boltmem.connect(server.url) as broker, boltmem.connect(server.url, local=False) as remote:
        kept = broker.create(shape=(4, 8), dtype="int32", name="kept", labels={"ä": "ö"}, ttl_seconds=600)
        kept.numpy()[:] = 7
        before = dict(kept.signal(3).seal().renew(900).keep().info)
        remote.create(1, name="failed").fail("It is wrong.")
        remote.create(1, name="brief", ttl_seconds=1)
        remote.create(1, name="deleted").delete()
        view = filled(broker, 9, name="owned").numpy()
        broker.put_tensors("model", {"w": np.arange(9)}).close()
        cache = broker.prefix_cache({"test": number}, chunk_tokens=1)
        first, second = cache.keys([1, 2])
        assert cache.put(first, b"one")
        assert cache.put(second, b"two", parent=first)
        half = remote.create(MIB, name="half")

        def cut_short():
            yield bytes(MIB // 2)
            eventually(lambda: any(hold["kind"] == "http" for hold in remote.holds()), "the upload to begin")
            server.kill(number)

        with pytest.raises(boltmem.BoltmemError):
            half.write(cut_short())
        with pytest.raises(boltmem.BrokerGoneError):
            kept.refresh()
        server.start().ready()

        assert [name for name in names(remote) if not name.startswith("model")] == ["kept", "failed", "half"]
        assert [region.name for region in remote.regions(page_size=1)] == names(remote)
        assert remote.get(kept.id).info == before
        assert failure_of(remote, "failed") == "It is wrong."
        assert "The broker stopped" in failure_of(remote, "half")
        with boltmem.connect(server.url) as again:
            assert (again.open("kept").numpy() == 7).all()
            assert again.tensors("model")["w"].numpy().tolist() == list(range(9))
            assert not again.create(MIB, name="owned").numpy().any()
        assert [entry.numpy().tobytes() for entry in cache.lookup([first, second])] == [b"one", b"two"]
        overwrite_all_free_memory(server)
        assert (view == 9).all()
        assert restart_of(server)["awaitedPids"] == [os.getpid()]


def failure_of(broker, name):
    return next(region.failure for region in broker.regions() if region.name == name)


def test_a_connection_comes_back_with_its_holds_and_its_regions(server):
    with boltmem.connect(server.url, reconnect=True) as broker, ThreadPoolExecutor() as pool:
        owned, deleted, dropped = (filled(broker, value, name=f"r{value}") for value in (1, 2, 3))
        view = deleted.numpy()
        deleted.delete()
        with stopped(server):
            cut_off = pool.submit(broker.create, 1, name="cut-off")
            server.process.kill()
        server.kill()
        dropped.close()
        waiting = pool.submit(owned.seal)
        server.start().ready()

        assert waiting.result().sealed
        assert cut_off.result().name == "cut-off"
        assert not owned.numpy().flags.writeable
        eventually(lambda: restart_of(server)["awaitedPids"] == [], "it to come back")
        assert {hold["region"] for hold in broker.holds()} == {owned.id, deleted.id, cut_off.result().id}
        overwrite_all_free_memory(server)
        assert (view == 2).all()
        server.restart()
        eventually(lambda: restart_of(server)["awaitedPids"] == [], "it to come back with no call")
        assert names(broker) == ["r1", "r3", "cut-off"]
    with boltmem.connect(server.url) as other:
        assert names(other) == []


def test_views_of_children_and_pins_are_safe_until_their_processes_end(server):
    code = """
        broker = boltmem.connect()
        view = broker.create(1 << 20).numpy()
        view[:] = 5
        cache = broker.prefix_cache({"test": "pins"}, chunk_tokens=1)
        cache.put(cache.keys([1])[0], bytes([6]) * (1 << 20))
        pinned = cache.lookup(cache.keys([1]))[0].numpy()
        print("ready")
        input()
        if os.fork():  # While no broker runs.
            os._exit(0)
        input()
        print((view == 5).all(), (pinned == 6).all())
    """
    with worker(server, code) as parent, boltmem.connect(server.url, local=False, reconnect=True) as remote:
        assert next_line(parent) == "ready"
        server.kill()
        parent.stdin.write(b"\n")
        parent.wait(60)
        server.start().ready()
        server.restart()

        command_line(server, "cache", "clear")
        cache = remote.prefix_cache({"test": "others"}, chunk_tokens=1)
        assert all(cache.put(cache.keys([token])[0], bytes([255]) * MIB) for token in range(20))
        overwrite_all_free_memory(server)
        assert f"waiting for processes [{parent.pid}]" in command_line(server, "status").stdout
        parent.stdin.write(b"\n")
        assert next_line(parent) == "True True"
    eventually(lambda: restart_of(server)["awaitedPids"] == [], "the child to be missed")


def test_a_broker_that_cannot_take_the_record_leaves_it_whole(own_server):
    server = own_server
    with boltmem.connect(server.url) as broker:
        filled(broker, 4, size=8 * MIB, name="kept").keep()
        cache = broker.prefix_cache({"test": "room"}, chunk_tokens=1)
        assert cache.put(cache.keys([1])[0], b"one")
    keeper = restart_of(server)["keeperPid"]
    assert f"A keeper, process {keeper}, holds" in stop(server).stdout
    server.kill()
    found = {"BOLTMEM_SOCKET": str(server.socket)}
    assert f"A keeper, process {keeper}" in command_line(server, "status", expect=3, environment=found).stderr
    assert f"A keeper, process {keeper}" in " ".join(doctor(server, found).split())

    server.settings["boltmem.capacity"] = "4MB"
    assert "boltmem.capacity is 4 MiB. Raise it" in refusal_of(server)
    server.settings["boltmem.capacity"] = "64MB"
    files = [path for path in Path(f"/proc/{keeper}/fd").iterdir() if "memfd" in os.readlink(path)]
    with open(next(path for path in files if path.read_bytes().startswith(b"BOLTKEEP")), "r+b", 0) as record:
        os.pwrite(record.fileno(), b"\2", 8)
        assert "It has version 2, and this release reads version 1" in refusal_of(server)
        os.pwrite(record.fileno(), b"\1", 8)

    server.settings["boltmem.cache.memory"] = 0  # Entries, unlike regions, just go.
    with boltmem.connect(server.start().ready().url) as broker:
        assert (broker.open("kept").numpy() == 4).all()
        assert server.get("/cache")["entries"] == 0


def doctor(server, environment):
    command = [REPOSITORY / "bin/boltmem", "doctor"]
    variables = {**os.environ, **environment, "BOLTMEM_URL": server.url}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=False).stdout


def test_the_keeper_is_replaced_and_survives_an_upgrade_but_not_both_deaths(tmp_path):
    old_jar = shutil.copy(jar(), tmp_path)
    command = ["setsid", "java", *QUICK_START, "-jar", old_jar]
    with (
        BrokerProcess("kept", KEEPING, command=command) as server,
        boltmem.connect(server.url, reconnect=True) as broker,
    ):
        region = filled(broker, 8, name="kept").keep()
        first = restart_of(server)["keeperPid"]
        os.kill(first, signal.SIGKILL)
        second = eventually(lambda: (pid := restart_of(server)["keeperPid"]) != first and pid, "another keeper")
        socket_file = Path(f"{server.socket}.keeper")
        socket_file.unlink()
        eventually(socket_file.exists, "the keeper to listen again")
        os.killpg(server.process.pid, signal.SIGTERM)  # To the whole group, as Ctrl-C goes.
        server.kill(0)
        Path(old_jar).write_bytes(b"overwritten in place")
        server.command[-1] = str(jar())
        server.start().ready()
        assert (broker.open("kept").numpy() == 8).all()
        assert restart_of(server) | {"awaitedPids": []} == {
            "keeperPid": second,
            "adoptedRegions": 1,
            "adoptedEntries": 0,
            "awaitedPids": [],
            "problem": None,
        }

        view = region.numpy()
        server.kill()
        os.kill(second, signal.SIGKILL)
        server.start().ready()
        assert "regions are lost" in restart_of(server)["problem"]
        assert "regions are lost" in server.log()
        assert names(broker) == []
        with pytest.raises(boltmem.RegionGoneError, match="not kept"):
            region.refresh()
        filled(broker, 1, name="kept").keep()
        assert (view == 8).all()

        third = restart_of(server)["keeperPid"]
        assert "Released" in stop(server, "--release").stdout
        assert not is_running(third)
        assert not socket_file.exists()
        assert stop(server).returncode == 3


def test_the_memory_goes_after_the_grace_and_a_call_gives_up():
    with (
        BrokerProcess("kept", {**KEEPING, "boltmem.restart.grace": "1s"}) as server,
        boltmem.connect(server.url, reconnect=True, timeout=3) as broker,
        boltmem.connect(server.url, reconnect=True, timeout=1, local=False) as remote,
    ):
        view = filled(broker, 8).keep().numpy()
        keeper = restart_of(server)["keeperPid"]
        server.kill()
        start = time.monotonic()
        with pytest.raises(boltmem.BrokerGoneError, match="has not come back within 3 s"):
            broker.create(1)
        with pytest.raises(boltmem.BrokerUnreachableError):
            remote.node()
        assert time.monotonic() - start >= 4
        eventually(lambda: not is_running(keeper), "the keeper to exit")
        assert (view == 8).all()
