"""One run from start to end: a calm spell, the rounds of faults with calm between them, and the baseline."""

from __future__ import annotations

import contextlib
import random
import shutil
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import boltmem

from . import summary
from .baseline import Baseline
from .checks import ViolationError
from .cluster import Cluster
from .crew import Crew
from .faults import Scene
from .fence import Fence
from .ledger import Ledger
from .schedule import Fault, Round

_LEAST_CALM_OPERATIONS = 100
_LEAST_CHECKED = ("local", "tcp", "rdma", "rdma by relay")


def run(seed: int, operations: int, rounds: list[Round]) -> bool:
    """Prints a summary, and returns whether all was well. If not, it keeps the logs."""
    folder = Path(tempfile.mkdtemp(prefix="boltmem-chaos-"))
    ledger = Ledger()
    try:
        with contextlib.ExitStack() as stack:
            cluster = Cluster(folder, stack)
            try:
                _Run(seed, cluster, ledger, folder, stack).play(operations, rounds)
            except BaseException:
                cluster.dump_threads()
                time.sleep(1)
                raise
    except (Exception, KeyboardInterrupt) as failure:
        summary.print_failure(ledger, folder, failure)
        return False
    summary.print_figures(ledger)
    shutil.rmtree(folder)
    return True


class _Run:
    def __init__(self, seed: int, cluster: Cluster, ledger: Ledger, folder: Path, stack: contextlib.ExitStack) -> None:
        self._cluster = cluster
        self._ledger = ledger
        self._baseline = Baseline(cluster)
        self._fences = {node: Fence(broker) for node, broker in cluster.brokers.items()}
        self._crew = Crew(seed, cluster, ledger, folder, stack)

    def play(self, operations: int, rounds: list[Round]) -> None:
        ledger = self._ledger
        ledger.note("the cluster is up")
        for number, faults in enumerate(rounds, 1):
            self._work_until(operations * number // (len(rounds) + 1))
            self._strike(faults)
            self._check_fences()
            self._cluster.check_logs()
        self._work_until(operations)
        self._watch_until(lambda: all(way in ledger.group("checked ") for way in _LEAST_CHECKED), seconds=60)
        self._crew.finish()
        ledger.check()
        self._check_fences()
        for fence in self._fences.values():
            fence.remove()
        self._delete_orphans()
        self._cluster.await_health()
        self._baseline.await_return()
        self._cluster.check_logs()
        ledger.note("all is back at the baseline")

    def _work_until(self, operations: int) -> None:
        goal = max(operations, self._ledger.operations + _LEAST_CALM_OPERATIONS)
        self._watch_until(lambda: self._ledger.operations >= goal)

    def _watch_until(self, done: Callable[[], bool], seconds: float = 3600) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            self._ledger.check()
            self._crew.check()
            if time.monotonic() > deadline:
                raise ViolationError(f"After {seconds} s of calm, too little has succeeded.")
            time.sleep(0.05)
        self._ledger.check()

    def _strike(self, faults: Round) -> None:
        threads = [threading.Thread(target=self._inject, args=[fault], daemon=True) for fault in faults]
        with self._ledger.turmoil():
            self._ledger.note(", ".join(map(str, faults)))
            # Even after a violation each fault runs to its end, which wakes what it has stopped.
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            self._ledger.check()
            start = time.monotonic()
            self._cluster.await_health()
            mending = time.monotonic() - start
            self._ledger.measure("end of a round until all links are up", mending)
            self._ledger.note(f"  all links are up, {mending:.1f} s after the last fault")

    def _inject(self, fault: Fault) -> None:
        try:
            fault.kind.strike(Scene(self._cluster, self._crew, self._ledger, random.Random(fault.seed)), fault.target)
        except ViolationError as violation:
            self._ledger.violations.append(f"In {fault}: {violation}")
        except Exception:
            self._ledger.violations.append(f"In {fault}: {traceback.format_exc()}")
        self._ledger.count(f"fault {fault.kind.name}")

    def _check_fences(self) -> None:
        for node, broker in self._cluster.brokers.items():
            self._fences[node].check()
            if self._fences[node].process is not broker.process:
                self._fences[node].remove()
                self._fences[node] = Fence(broker)

    def _delete_orphans(self) -> None:
        """A region that a transfer made has no owner, so it rightly outlives a worker that was killed or cut off."""
        for broker in self._cluster.brokers.values():
            with boltmem.connect(broker.url, token="", local=False) as connection:
                for region in list(connection.regions()):
                    if (region.name or "").startswith("copy-"):
                        with contextlib.suppress(boltmem.RegionNotFoundError):
                            region.delete()
