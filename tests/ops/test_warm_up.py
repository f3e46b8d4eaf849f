"""What a broker does after its start, so that calls, commands and later starts are quicker."""

import os
import shutil

from brokers import BrokerProcess, eventually
from operating import call, run

SETTINGS = {"boltmem.rdma.enabled": "false", "boltmem.cluster-secret": None, "boltmem.slab-size": "8MiB"}


def uses_archive(launcher):
    loaded = run(launcher, "--version", env={"BOLTMEM_JAVA_OPTS": "-Xlog:class+load"})
    # The JDK's own archive lacks this class. Under a path like ours, JDK 17 archives none from the jar.
    archived = "java.io.StreamTokenizer source: shared objects file" in loaded
    assert archived == ("boltmem-classes" in loaded)
    return archived


def test_it_leaves_only_an_empty_slab_and_its_archives_serve_only_the_jar_they_came_from(release, tmp_path):
    place = tmp_path / "a 100% <new> place"
    for part in ("bin", "lib"):
        shutil.copytree(release / part, place / part)
    launcher, start = place / "bin/boltmem", {"jvm_options": ()}
    assert not uses_archive(launcher)

    with BrokerProcess("first", SETTINGS, command=[launcher], **start) as first:
        eventually(lambda: "class archives" in first.log() or "did not finish" in first.log(), "the warm-up", 600)
        *_, ready, slab, warm, archives = first.log().splitlines()
        assert "serves REST" in ready
        assert slab.endswith("of 8 MiB")
        assert "Warmed up" in warm
        assert "class archives" in archives
        assert [first.get("/node")[figure] for figure in ("slabs", "usedBytes", "regions")] == [1, 0, 0]
        assert first.get("/transfers")["transfers"] == []
        metrics = call(first.port, "GET", "/actuator/prometheus").body.decode().splitlines()
        assert {line.split()[-1] for line in metrics if line.startswith("boltmem_transfers_total")} == {"0.0"}
        assert {file.name for file in first.folder.iterdir()} == {"log", "port", "socket", "socket.lock"}
    assert uses_archive(launcher)

    # Stopped in the middle of its warm-up.
    with BrokerProcess("second", SETTINGS, command=[launcher], **start) as second:
        assert "boltmem-classes" in second.log()
        run(launcher, "create", "kv", "--size", "1MiB", "--url", second.url)
        second.process.terminate()
        second.process.wait(30)
        assert not list(second.folder.glob("*warm-up*"))
        assert "WARN" not in second.log()

    moved = place.rename(tmp_path / "moved")
    assert not uses_archive(moved / "bin/boltmem")
    moved.rename(place)
    assert uses_archive(launcher)
    os.utime(place / "lib/boltmem.jar", (1, 1))
    assert not uses_archive(launcher)
