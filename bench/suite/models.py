"""A model of 2.1 GiB in the real engines: attaching, the first token, and a second node."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import boltmem
from brokers import REPOSITORY, BrokerProcess, free_port, peer_of
from harness.daemons import rsync_daemon
from harness.rig import GIB, KIB, MIB, NO_RDMA, seconds
from harness.rows import MissingPeerError, Row, Target, WrongBytesError, in_turns

ROUNDS = 3
ENGINES = {"mlx_lm": "mlx-lm", "transformers": "Transformers"}
SETTINGS = {**NO_RDMA, "boltmem.capacity": 6 * GIB}
ATTACH_SECONDS = 0.05


class Rig:
    def __init__(self, folder: Path, first: BrokerProcess) -> None:
        self.model = folder / "llama"
        self.copy = folder / "copy"
        self.first = first
        self._python = subprocess.check_output([REPOSITORY / "tools/python-for-engines"], text=True).strip()
        self._tokens: dict[str, str] = {}
        self.after_imports: dict[str, list[float]] = {}

    def run(self, broker: BrokerProcess, *arguments: object) -> list[str]:
        environment = {**os.environ, "PYTHONPATH": "", "BOLTMEM_URL": broker.url, "MLX_DISABLE_COMPILE": "1"}
        command = [self._python, str(Path(__file__).with_name("model_worker.py")), *map(str, arguments)]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=False)
        if result.returncode:
            raise RuntimeError(result.stderr)
        return result.stdout.split()

    def rsync(self, url: str) -> None:
        subprocess.run(["rsync", "-a", url, self.copy], check=True, timeout=600)

    def first_token(
        self, row: str, engine: str, source: object, broker: BrokerProcess, before: Callable[[], object] = lambda: None
    ) -> float:
        """Seconds from `before` and the process's start. A source that is a path goes to the engine's own loader."""
        start = time.time()
        before()
        launched = time.time()
        token, imported, end = self.run(
            broker, "first_token", engine, "own" if isinstance(source, Path) else "boltmem", source
        )
        if self._tokens.setdefault(engine, token) != token:
            raise WrongBytesError(f"{row} gave the token {token}, and not {self._tokens[engine]}.")
        self.after_imports.setdefault(row, []).append(float(end) - float(imported) + launched - start)
        return float(end) - start


def attaching(rig: Rig, broker: boltmem.Broker) -> Iterator[Row]:
    for size, label in ((KIB, "1 KiB"), (2 * MIB, "2 MiB")):
        broker.put_tensors("many", dict.fromkeys(map(str, range(1000)), np.ones(size, "uint8"))).close()
        for view in ("numpy", "torch"):
            times = [float(rig.run(rig.first, "attach", "many", view)[0]) for _ in range(ROUNDS)]
            work = f"Open and view 1,000 tensors of {label} with {view}"
            yield Row(work, "s", times, "the budget", [ATTACH_SECONDS], Target("at most", 1))
        broker.unload("many")


def evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def starting(rig: Rig, engine: str, rsync_url: str) -> Iterator[Row]:
    def cold() -> float:
        evict(rig.model)
        return rig.first_token("cold", engine, rig.model, rig.first)

    def fetched() -> float:
        """On a broker that has just started, and so has no slab yet."""
        with peer_of(rig.first, f"second-{free_port()}", SETTINGS, jvm_options=()) as second:
            return rig.first_token("fetched", engine, "llama", second)

    def copied() -> float:
        try:
            return rig.first_token("copied", engine, rig.copy, rig.first, lambda: rig.rsync(f"{rsync_url}/llama/"))
        finally:
            shutil.rmtree(rig.copy)

    rig.after_imports.clear()
    contenders: dict[str, Callable[[], float]] = {
        "shared": lambda: rig.first_token("shared", engine, "llama", rig.first),
        "cold": cold,
        "warm": lambda: rig.first_token("warm", engine, rig.model, rig.first),
        "fetched": fetched,
        "copied": copied,
    }
    times = in_turns(contenders, ROUNDS, warm_ups=1)
    for work, ours, peer, theirs, most in (
        ("First token", "shared", "Its own loader, page cache warm", "warm", 1),
        ("First token", "shared", "Its own loader, page cache cold", "cold", 1),
        ("First token on a second node", "fetched", "rsync, and its own loader", "copied", 0.5),
    ):
        yield Row(f"{work}, {ENGINES[engine]}", "s", times[ours], peer, times[theirs], Target("at most", most))
        yield Row("  without the engine's imports", "s", rig.after_imports[ours][1:], "", rig.after_imports[theirs][1:])


def copying(rig: Rig, rsync_url: str) -> Iterator[Row]:
    """The second node's time without any engine, which shows what making slabs costs."""

    def pull(second: BrokerProcess) -> float:
        with boltmem.connect(second.url) as broker:
            took = seconds(lambda: broker.pull_model("llama", "first").wait())
            broker.unload("llama")
        return took

    def pull_afresh() -> float:
        with peer_of(rig.first, f"second-{free_port()}", SETTINGS, jvm_options=()) as second:
            return pull(second)

    def copy() -> float:
        took = seconds(lambda: rig.rsync(rsync_url))
        shutil.rmtree(rig.copy)
        return took

    with peer_of(rig.first, "used", SETTINGS, jvm_options=()) as used:
        times = in_turns({"rsync": copy, "fresh": pull_afresh, "used": lambda: pull(used)}, ROUNDS, warm_ups=1)
    yield Row("The fetch alone, to a broker that has just started", "s", times["fresh"], "rsync", times["rsync"])
    yield Row("The same, to one that has slabs", "s", times["used"], "rsync", times["rsync"])


def measure() -> list[Row]:
    if not shutil.which("rsync") or not hasattr(os, "posix_fadvise"):
        raise MissingPeerError("It needs rsync, and Linux to empty the page cache.")
    with (
        tempfile.TemporaryDirectory(dir=REPOSITORY / "target") as folder,
        BrokerProcess("first", SETTINGS, jvm_options=()) as first,
        boltmem.connect(first.url) as broker,
        rsync_daemon(Path(folder)) as rsync_url,
    ):
        rig = Rig(Path(folder), first)
        rows = list(attaching(rig, broker))
        rig.run(first, "make", rig.model)
        broker.load_model(rig.model).close()
        rows += copying(rig, rsync_url)
        return rows + [row for engine in ENGINES for row in starting(rig, engine, rsync_url)]
