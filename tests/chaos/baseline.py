"""Counts what the idle brokers and their link processes own, to show that a run leaves nothing behind."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

from .checks import await_none
from .cluster import Cluster

_POOLS = {
    "http-nio": 210,
    "boltmem-cache-r": 4,
    "boltmem-cache-s": 1,
    "boltmem-cache-w": 1,
    "boltmem-copy": 4,
    "boltmem-create": 4,
    "boltmem-http-cr": 4,
    "boltmem-idle-sl": 1,
    "boltmem-relay": 1,
    "ForkJoinPool": 4,
    "process reaper": 4,
    "C Compiler": 4,
}
"""Threads that come on demand and linger, by the start of their names, with the most that there may be."""

_RELAY_SLAB_BYTES = 32 << 20

_QUIET_SECONDS = 1.5
"""Tomcat keeps the descriptor of a closed connection until its poller next wakes, which takes up to a second."""


class Baseline:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._before = self._count()

    def await_return(self) -> None:
        await_none("the baseline", self._excess)

    def _excess(self) -> list[str]:
        excess = [f"{what}: {self._before[what]} before, and {more} more now" for what, more in self._growth().items()]
        if excess:
            for node, broker in self._cluster.brokers.items():
                excess += [f"{node} has the hold {hold}" for hold in broker.get("/holds")["holds"][:10]]
                if any(line.startswith(f"{node}: descriptors of sockets") for line in excess):
                    excess += [f"{node} has the socket {line}" for line in _sockets_of(broker.process.pid)]
        return excess

    def _growth(self) -> Counter[str]:
        return self._count() - self._before

    def _count(self) -> Counter[str]:
        """Slabs stay a while for reuse, so the descriptor and the MR that each rightly has are left out."""
        time.sleep(_QUIET_SECONDS)
        found: Counter[str] = Counter()
        for node, broker in self._cluster.brokers.items():
            # Before any request, whose descriptor would be counted.
            found.update(_owned_by(broker.process.pid, node))
            figures = broker.get("/node")
            slabs = figures["slabs"] + self._relay_slabs(node)
            found[f"{node}: used bytes"] = figures["usedBytes"]
            found[f"{node}: holds"] = len(broker.get("/holds")["holds"])
            cache = broker.get("/cache")
            for figure in ("entries", "bytes", "diskEntries", "diskBytes"):
                found[f"{node}: the cache's {figure}"] = cache[figure]
            found[f"{node}: the cache's files"] = len(self._cluster.cache_files(node))
            transfers = broker.get("/transfers?limit=10000")["transfers"]
            found[f"{node}: running transfers"] = sum(each["state"] == "running" for each in transfers)
            found[f"{node}: child processes"] = len(self._cluster.children(node))
            found[f"{node}: descriptors of shared memory"] -= slabs
            # A tunnel may come back the other way round. Each of its threads reads one socket.
            tunnels = found.pop(f"{node}: threads named boltmem-tunnel", 0)
            found["threads of tunnels"] += tunnels
            found[f"{node}: descriptors of sockets"] -= tunnels
            for port in self._cluster.ports(node):
                if pid := port.get("pid"):
                    name = f"{node} {port['device']}"
                    found.update(_owned_by(pid, name))
                    found[f"{name}: descriptors of shared memory"] -= slabs
                    found[f"{name}: MRs"] = self._cluster.macs[node].live_mrs(pid) - slabs
        return +found

    def _relay_slabs(self, node: str) -> int:
        with self._cluster.connect(node, local=False) as connection:
            lines = connection.metrics().splitlines()
        (line,) = (line for line in lines if line.startswith("boltmem_relay_buffers_bytes"))
        return int(float(line.split()[-1])) // _RELAY_SLAB_BYTES


def _owned_by(pid: int, name: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            found[f"{name}: descriptors of {_kind_of(os.readlink(descriptor))}"] += 1
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            thread = re.sub(r"\d+", "", (task / "comm").read_text().strip())
            pool = next((start for start in _POOLS if thread.startswith(start)), None)
            found[f"{name}: threads named {pool or thread}"] += 1
    for pool, most in _POOLS.items():
        found[f"{name}: threads named {pool}"] -= most
    return found


def _sockets_of(pid: int) -> list[str]:
    listing = subprocess.run(["ss", "-Htxanp"], capture_output=True, text=True, check=True, timeout=60).stdout
    return [" ".join(line.split()) for line in listing.splitlines() if f"pid={pid}," in line]


def _kind_of(target: str) -> str:
    if target.startswith("/memfd:"):
        return "shared memory"
    return "files" if target.startswith("/") else target.partition(":")[0] + "s"
