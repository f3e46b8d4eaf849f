"""`boltmem sync` of a new folder: beside rsync to its daemon, and to three nodes beside one over slow links."""

from __future__ import annotations

import contextlib
import filecmp
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from brokers import REPOSITORY, BrokerProcess, eventually, peer_of
from harness import rig
from harness.daemons import rsync_daemon
from harness.rig import GIB, MIB
from harness.rows import Row, Target, WrongBytesError, in_turns
from machines import TOKEN, Machine, make_switch

ROUNDS = 3
LAUNCHER = str(REPOSITORY / "bin/boltmem")
SLOW_LINK = "tc qdisc add dev eth0 root tbf rate 400mbit burst 256k latency 20ms"


def make_source(root: Path, shard_bytes: int) -> Path:
    (source := root / "model").mkdir()
    words = rig.fill_distinct(np.empty(shard_bytes, np.uint8)).view(np.uint64)
    for number in range(4):
        (words + np.uint64(number)).tofile(source / f"shard-{number}")
    return source


def timed(command: list[str], source: Path, copies: list[Path]) -> float:
    """The whole command, on a disk that has no other writes pending."""
    os.sync()
    variables = {**os.environ, "BOLTMEM_TOKEN": TOKEN}
    seconds = rig.seconds(lambda: subprocess.run(command, check=True, env=variables, stdout=subprocess.DEVNULL))
    for copy in copies:
        if not all(filecmp.cmp(file, copy / file.name, shallow=False) for file in source.iterdir()):
            raise WrongBytesError(f"{copy} differs from its source.")
        shutil.rmtree(copy)
    return seconds


def beside_rsync(root: Path) -> list[Row]:
    source, settings = make_source(root, GIB), {**rig.NO_RDMA, "boltmem.capacity": GIB}
    with (
        BrokerProcess("a", settings, jvm_options=()) as a,
        peer_of(a, "b", {**settings, "boltmem.models-dir": root / "b"}, jvm_options=()),
        rsync_daemon(root) as url,
    ):
        ours = [LAUNCHER, "sync", str(source), "--to", "b", "--url", a.url]
        contenders: dict[str, Callable[[], float]] = {"ours": lambda: timed(ours, source, [root / "b/model"])}
        for flags in ("-r --fsync", "-r"):
            command = ["rsync", *flags.split(), str(source), f"{url}/rsync"]
            contenders[flags] = functools.partial(timed, command, source, [root / "rsync/model"])
        times = in_turns(contenders, ROUNDS, warm_ups=2)
    return [
        Row("Sync 4 GiB to one node", "s", times["ours"], f"rsync {flags}", times[flags], Target("at most", 1))
        for flags in ("-r --fsync", "-r")
    ]


def over_slow_links(root: Path) -> dict[str, list[float]]:
    make_switch()
    source = make_source(root, 128 * MIB)
    with contextlib.ExitStack() as stack:
        machines = [stack.enter_context(contextlib.closing(Machine())).plug_in() for _ in "abcd"]
        brokers = []
        for node, machine in zip("abcd", machines, strict=True):
            machine.run(SLOW_LINK)
            settings = {"boltmem.capacity": GIB, "boltmem.models-dir": root / node, "boltmem.discovery.enabled": "true"}
            brokers.append(stack.enter_context(machine.broker(node, settings, [LAUNCHER])))
        eventually(lambda: all(len(each.get("/peers")["peers"]) == 3 for each in brokers), "the brokers to meet")
        command = [LAUNCHER, "sync", str(source), "--url", brokers[0].url, "--to"]
        contenders = {
            nodes: functools.partial(timed, [*command, nodes], source, [root / n / "model" for n in nodes.split(",")])
            for nodes in ("b", "b,c,d")
        }
        return in_turns(contenders, 3, warm_ups=1)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        rows = beside_rsync(Path(folder))
    unshare = ["unshare", "--net"] + ["--map-root-user"] * (os.getuid() != 0)
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    times = json.loads(subprocess.check_output([*unshare, sys.executable, "-m", __name__], env=variables))
    work = "Sync 512 MiB to three nodes, over links of 400 Mbit/s"
    return [*rows, Row(work, "s", times["b,c,d"], "to one", times["b"], Target("at most", 1.2))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(over_slow_links(Path(scratch))))
