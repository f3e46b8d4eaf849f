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
from .faults import Context
from .guards import Guards
from .pool import WorkerPool
from .probes import Probe
from .results import Results
from .schedule import Fault, Round
from .topology import Topology
from .workspace import CACHE_IDENTITY

_MIN_CALM_OPERATIONS = 100
_REQUIRED_WAYS = ("local", "tcp", "rdma", "pulled together")
_REQUIRED_SOURCES = {"from memory", "from disk", "from a peer"}


def run(seed: str, topology: Topology, operations: int, rounds: list[Round]) -> bool:
    """Prints a summary, and returns whether all was well. If not, it keeps the logs."""
    folder = Path(tempfile.mkdtemp(prefix="boltmem-chaos-"))
    results = Results()
    try:
        with contextlib.ExitStack() as stack:
            cluster = Cluster(topology, folder, stack)
            try:
                _Run(seed, cluster, results, folder, stack).run(operations, rounds)
            except BaseException:
                cluster.dump_threads()
                time.sleep(1)
                raise
    except (Exception, KeyboardInterrupt) as failure:
        summary.print_failure(results, folder, failure)
        return False
    summary.print_figures(results)
    shutil.rmtree(folder)
    return True


class _Run:
    def __init__(
        self, seed: str, cluster: Cluster, results: Results, folder: Path, stack: contextlib.ExitStack
    ) -> None:
        self._cluster = cluster
        self._results = results
        self._baseline = Baseline(cluster)
        self._guards = {node: Guards(cluster, node) for node in cluster.brokers}
        self._pool = WorkerPool(seed, cluster, results, folder, stack)
        self._probes = stack.enter_context(contextlib.ExitStack())
        for broker in cluster.brokers.values():
            self._probes.callback(Probe(broker, results).close)

    def run(self, operations: int, rounds: list[Round]) -> None:
        results = self._results
        results.note("the cluster is up")
        for number, faults in enumerate(rounds, 1):
            self._work_until(operations * number // (len(rounds) + 1))
            self._run_round(faults)
            self._check_guards()
            self._cluster.check_logs()
        self._work_until(operations)
        ways = {*_REQUIRED_WAYS, *(f"{each} by relay" for each in self._cluster.topology.relayed_transports)}
        self._watch_until(lambda: ways <= results.group("checked ").keys(), seconds=60)
        self._watch_until(lambda: results.group("entry ").keys() >= _REQUIRED_SOURCES, seconds=60)
        self._pool.finish()
        self._probes.close()
        results.check()
        self._check_guards()
        for guards in self._guards.values():
            guards.remove()
        self._delete_orphans()
        self._clear_caches()
        self._cluster.await_health()
        self._baseline.await_return()
        self._cluster.check_logs()
        results.note("all is back at the baseline")

    def _work_until(self, operations: int) -> None:
        self._watch_until(self._results.is_calm)
        goal = max(operations, self._results.operations + _MIN_CALM_OPERATIONS)
        self._watch_until(lambda: self._results.operations >= goal)

    def _watch_until(self, done: Callable[[], bool], seconds: float = 3600) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            self._results.check()
            self._pool.check()
            if time.monotonic() > deadline:
                raise ViolationError(f"After {seconds} s of calm, too little has succeeded.")
            time.sleep(0.05)
        self._results.check()

    def _run_round(self, faults: Round) -> None:
        threads = [threading.Thread(target=self._inject, args=[fault], daemon=True) for fault in faults]
        harmless = all(fault.kind.is_harmless for fault in faults)
        with contextlib.nullcontext() if harmless else self._results.fault_period():
            self._results.note(", ".join(map(str, faults)))
            # Even after a violation each fault runs to its end, which wakes what it has stopped.
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            self._results.check()
            start = time.monotonic()
            self._cluster.await_health()
            recovery = time.monotonic() - start
            self._results.measure("end of a round until all links are up", recovery)
            self._results.note(f"  all links are up, {recovery:.1f} s after the last fault")

    def _inject(self, fault: Fault) -> None:
        try:
            fault.kind.inject(
                Context(self._cluster, self._pool, self._results, random.Random(fault.seed)), fault.target
            )
        except ViolationError as violation:
            self._results.violations.append(f"In {fault}: {violation}")
        except Exception:
            self._results.violations.append(f"In {fault}: {traceback.format_exc()}")
        self._results.count(f"fault {fault.kind.name}")

    def _check_guards(self) -> None:
        for node, broker in self._cluster.brokers.items():
            self._guards[node].check()
            if self._guards[node].process is not broker.process:
                self._guards[node].remove()
                self._guards[node] = Guards(self._cluster, node)

    def _clear_caches(self) -> None:
        for node in self._cluster.brokers:
            with self._cluster.connect(node, local=False) as connection:
                connection.prefix_cache(CACHE_IDENTITY, chunk_tokens=1).clear()

    def _delete_orphans(self) -> None:
        """A region that a transfer made has no owner, so it rightly outlives a worker that was killed or cut off."""
        for node in self._cluster.brokers:
            with self._cluster.connect(node, local=False) as connection:
                for region in list(connection.regions()):
                    if (region.name or "").startswith("copy-"):
                        with contextlib.suppress(boltmem.RegionNotFoundError):
                            region.delete()
