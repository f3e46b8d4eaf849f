"""`boltmem sync`, between two brokers that take folders and one that does not."""

import contextlib
import json
import os
import subprocess
import urllib.error
import urllib.request

import pytest

from brokers import REPOSITORY, BrokerProcess, eventually, peer_of
from machines import ip
from support import MIB, command_line

SETTINGS = {"boltmem.capacity": "16MB", "boltmem.rdma.enabled": "false"}
SLOW = "rate 400mbit burst 1m latency 200ms"


@pytest.fixture(scope="module")
def disks(tmp_path_factory):
    return {node: tmp_path_factory.mktemp(node) / "models dir" for node in "ab"}


@pytest.fixture(scope="module")
def brokers(disks):
    ip("link set lo up")
    with (
        BrokerProcess("a", SETTINGS | {"boltmem.models-dir": disks["a"]}) as a,
        peer_of(a, "none", SETTINGS) as none,
        peer_of(none, "b", SETTINGS | {"boltmem.models-dir": disks["b"]}) as b,
    ):
        await_way(a)
        yield a, b
        for server in (a, none, b):
            assert server.get("/node")["regions"] == 0


def await_way(a):
    eventually(lambda: len(a.get("/topology")["nodes"]) == 3, "a way to b, through the node between them")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".boltmem-sync")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def sync(server, folder, *options, expect=0):
    ended = command_line(server, "sync", folder, "--json", *options, expect=expect)
    if expect:
        return ended.stderr
    return {line["node"]: line.get("bytesSent") for line in map(json.loads, ended.stdout.splitlines())}


def post(server, path, body):
    request = urllib.request.Request(server.url + path, json.dumps(body).encode())
    try:
        return json.load(urllib.request.urlopen(request, timeout=60))
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)


def test_a_hub_snapshot_is_synced_updated_and_repaired(brokers, disks, tmp_path):
    files = {"model.gguf": os.urandom(20 * MIB + 1), "sub/tökenizer 1.json": b"{}", "empty": b"", "gone.txt": b"x"}
    blobs, snapshot = write(tmp_path / "blobs", files), tmp_path / "models--org--name/snapshots/1a2b"
    for name in files:
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / name).symlink_to(blobs / name)
    write(snapshot, {".DS_Store": b"x", "._model.gguf": b"x", ".git/lfs": b"x"})
    whole = sum(map(len, files.values()))

    assert sync(brokers[0], snapshot) == {"a": whole, "b": whole, "none": None}
    here, there = (disks[node] / "org/name" for node in "ab")
    assert read(here) == read(there) == files
    assert json.loads((there / ".boltmem-sync").read_text()) == {"version": 1, "files": sorted(files)}

    inode = (here / "model.gguf").stat().st_ino
    with open(there / "model.gguf", "r+b") as damaged:
        os.pwrite(damaged.fileno(), bytes([files["model.gguf"][MIB] ^ 1]), MIB)
    write(there, {".DS_Store": b"from the Finder"})
    (snapshot / "gone.txt").unlink()
    del files["gone.txt"]
    files["sub/tökenizer 1.json"] = b"[]"
    write(blobs, files)
    assert sync(brokers[0], snapshot, "--to", "a,b") == {"a": 2, "b": 20 * MIB + 3}
    assert read(here) == read(there) == files
    assert (here / "model.gguf").stat().st_ino == inode
    assert sync(brokers[0], here, "--name", "org/name", "--to", "a,b") == {"a": 0, "b": 0}
    assert list((disks["b"] / ".boltmem-partial").iterdir()) == []


def test_a_users_own_files_need_replace(brokers, disks, tmp_path):
    source = write(tmp_path / "own", {"w": b"new"})
    write(
        disks["a"] / "own", {"w": b"old", ".boltmem-sync": (REPOSITORY / "tests/cluster/marker-v1.json").read_bytes()}
    )
    write(disks["b"] / "own", {"w": b"the user's"})
    assert "which no sync wrote. Pass --replace" in sync(brokers[0], source, expect=5)
    assert (read(disks["a"] / "own"), read(disks["b"] / "own")) == ({"w": b"new"}, {"w": b"the user's"})
    sync(brokers[0], source, "--replace")
    assert read(disks["b"] / "own") == {"w": b"new"}


@pytest.mark.parametrize(
    ("name", "paths", "cause"),
    [
        ("../out", ["w"], "must stay inside"),
        ("/out", ["w"], "must stay inside"),
        ("m", ["../w"], "must stay inside"),
        ("m", ["a//w"], "must stay inside"),
        ("m", ["a\0"], "control character"),
        (".boltmem-partial", ["w"], "starts with a dot"),
        ("m", ["README", "readme"], "cannot both be"),
        ("m", ["a", "A/b"], "cannot both be"),
        ("m", [".boltmem-sync"], "cannot both be"),
        ("link/m", ["w"], "is a link"),
    ],
)
def test_names_that_would_leave_the_folder_or_clash_are_refused(brokers, disks, tmp_path, name, paths, cause):
    disks["b"].mkdir(exist_ok=True)
    (disks["b"] / "link").symlink_to(tmp_path)
    request = {"name": name, "files": [{"path": path, "size": 0} for path in paths], "pieceBytes": MIB, "replace": True}
    reply = post(brokers[0], "/syncs?node=b", request | {"id": "bad"})
    (disks["b"] / "link").unlink()
    assert cause in reply["detail"]
    assert list(tmp_path.iterdir()) == []


def test_a_folder_with_a_missing_piece_is_not_swapped_in(brokers, disks):
    post(brokers[1], "/syncs", {"id": "early", "name": "early", "files": [{"path": "w", "size": 1}], "pieceBytes": MIB})
    assert "has not arrived whole" in post(brokers[1], "/syncs/early/steps", {"action": "commit"})["detail"]
    assert not (disks["b"] / "early").exists()


@contextlib.contextmanager
def halfway(server, disk, source):
    """Yields the command, once some pieces are on that disk. The network is slow meanwhile."""
    subprocess.run(["tc", "qdisc", "add", "dev", "lo", "root", "tbf", *SLOW.split()], check=True, timeout=60)
    command = [REPOSITORY / "bin/boltmem", "sync", source, "--to", "b", "--url", server.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        staged = disk / ".boltmem-partial"
        eventually(lambda: any(path.stat().st_size > 16 * MIB for path in staged.glob("*/weights")), "some pieces")
        try:
            yield process
        finally:
            subprocess.run(["tc", "qdisc", "delete", "dev", "lo", "root"], check=True, timeout=60)


@pytest.mark.parametrize("victim", ["command", "receiver"])
def test_a_kill_leaves_the_old_folder_and_the_next_sync_resumes(brokers, disks, tmp_path, victim):
    a, b = brokers
    old, new = ({"weights": os.urandom(size), "config": os.urandom(9)} for size in (MIB, 150 * MIB))
    source, target = tmp_path / victim, disks["b"] / victim
    write(target, old | {".boltmem-sync": json.dumps({"version": 1, "files": list(old)}).encode()})
    with halfway(a, disks["b"], write(source, new)) as command:
        command.kill() if victim == "command" else b.kill()
        assert command.wait(120) != 0
    assert read(target) == old

    if victim == "receiver":
        b.start().ready()
    await_way(a)
    assert 0 < sync(a, source, "--to", "b")["b"] <= 142 * MIB
    assert read(target) == new


def test_a_full_disk_leaves_the_old_folder(brokers, disks, tmp_path):
    disk = disks["b"]
    disk.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "small", disk], check=True, timeout=60)
    try:
        old, new = {"weights": b"old"}, {"weights": os.urandom(150 * MIB)}
        source = write(tmp_path / "full", old)
        sync(brokers[0], source, "--to", "b")
        write(disk, {"other": bytes(100 * MIB)})
        assert "150 MiB must still be written" in sync(brokers[0], write(source, new), "--to", "b", expect=7)

        (disk / "other").unlink()
        with halfway(brokers[0], disk, source) as command, open(disk / "other", "wb") as other:
            os.posix_fallocate(other.fileno(), 0, 100 * MIB)
            assert "No space left on device" in command.communicate(timeout=120)[1]
        assert read(disk / "full") == old

        (disk / "other").unlink()
        sync(brokers[0], source, "--to", "b")
        assert read(disk / "full") == new
    finally:
        subprocess.run(["umount", disk], check=True, timeout=60)
