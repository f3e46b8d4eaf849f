"""How long a broker and a command take to start, with the launcher's class archives and without them."""

from __future__ import annotations

import functools
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from brokers import REPOSITORY, BrokerProcess, eventually, jar
from harness import rig
from harness.rows import Row, Target, WrongBytesError, in_turns

SERVES = 5
COMMANDS = 21


def install(folder: Path) -> str:
    folder.mkdir()
    shutil.copy(jar(), folder / "boltmem.jar")
    return str(shutil.copy(REPOSITORY / "bin/boltmem", folder))


def serve(launcher: str) -> float:
    start = time.perf_counter()
    with BrokerProcess("start", rig.NO_RDMA, command=[launcher]) as broker:
        if broker.get("/actuator/health")["status"] != "UP":
            raise WrongBytesError("a broker that is ready is not healthy.")
        return time.perf_counter() - start


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        launchers = {name: install(Path(folder, name)) for name in ("with", "without")}
        with BrokerProcess("first", rig.NO_RDMA, command=[launchers["with"]], jvm_options=()) as first:
            eventually(lambda: "class archives" in first.log(), "the class archives", seconds=300)

            def ls(launcher: str) -> float:
                command = [launcher, "ls", "--url", first.url]
                return rig.seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))

            def row(work: str, run: Callable[[str], float], rounds: int, most: float) -> Row:
                times = in_turns({name: functools.partial(run, each) for name, each in launchers.items()}, rounds, 1)
                return Row(work, "s", times["with"], "with no archive", times["without"], Target("at most", most))

            return [row("boltmem ls", ls, COMMANDS, 0.5), row("boltmem serve, until healthy", serve, SERVES, 0.67)]
