"""The brokers of a topology, with a proxy between each two neighbours."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boltmem
from brokers import BrokerProcess
from simulator import SimulatedMac

from .checks import ViolationError, await_none
from .proxy import Proxy
from .topology import Topology

_STREAMS = 2
_CABLE_RATE = 200_000_000
_SETTINGS = {
    # Small, so that memory is soon reused and slabs come and go.
    "boltmem.capacity": "256MB",
    "boltmem.slab-size": "8MB",
    "boltmem.idle-slab-timeout": "2s",
    # Far less than the workers put, so that entries are evicted from both tiers.
    "boltmem.cache.memory": "4MB",
    "boltmem.cache.disk": "16MB",
    "boltmem.tcp.streams": _STREAMS,
    "boltmem.rdma.stall-timeout": "2s",
    "boltmem.rdma.keep-alive": "2s",
    # Faults come faster than a port's failures are forgiven.
    "boltmem.rdma.max-attempts": 1000,
}


class Cluster:
    def __init__(self, topology: Topology, folder: Path, stack: contextlib.ExitStack) -> None:
        self.topology = topology
        self._folder = folder
        self.fabric = folder / "fabric"
        self.fabric.mkdir()
        self.proxies = {pair: stack.enter_context(contextlib.closing(Proxy())) for pair in topology.pairs}
        self.macs = {node: SimulatedMac(folder / node, self.fabric, self._cables_of(node)) for node in topology.nodes}
        self.brokers: dict[str, BrokerProcess] = {}
        for node in topology.nodes:
            peers = [f"127.0.0.1:{proxy.port}" for pair, proxy in self.proxies.items() if pair.dialer == node]
            own = {
                "boltmem.rdma.library": self.macs[node].library,
                "boltmem.peers": ",".join(peers) or None,
                "boltmem.data-dir": self._data_dir(node),
            }
            self.brokers[node] = BrokerProcess(node, {**_SETTINGS, **own})
            stack.callback(self._stop, node)
        for node in topology.nodes:
            self._admit(node)
        self.await_health()

    def connect(self, node: str, *, local: bool = True) -> boltmem.Broker:
        broker = self.brokers[node]
        return boltmem.connect(broker.url, token="", socket=broker.socket, local=local)

    @contextlib.contextmanager
    def replacing(self, node: str) -> Iterator[None]:
        """Afterwards it kills the broker if that still runs, and starts another. The link processes must end too."""
        children = self.children(node)
        try:
            yield
        finally:
            self._point_proxies_at(node, None)
            self.brokers[node].restart()
        await_none("a dead broker's link processes to end", lambda: [str(pid) for pid in children if _runs(pid)])
        self._admit(node)

    def children(self, node: str) -> list[int]:
        parent = str(self.brokers[node].process.pid)
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return [pid for pid in pids if _state_and_parent(pid)[1] == parent]

    def signal_link(self, node: str, pid: int, number: signal.Signals) -> None:
        """Does nothing unless that pid is still a child of the broker."""
        if pid in self.children(node):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def cache_files(self, node: str) -> list[Path]:
        # Unlike rglob, walk passes over a folder that goes meanwhile.
        found = os.walk(self._data_dir(node) / "cache")
        return sorted(Path(folder, name) for folder, _, names in found for name in names if name.endswith(".entry"))

    def ports(self, node: str) -> list[dict[str, Any]]:
        return list(self.brokers[node].get("/devices")["verbs"])

    def peer(self, node: str, other: str) -> dict[str, Any]:
        peers = self.brokers[node].get("/peers")["peers"]
        return next((peer for peer in peers if peer["node"] == other), {"state": "unknown", "links": []})

    def await_health(self) -> None:
        await_none("every peer, stream, cable and tunnel to be up", self._problems)

    def check_logs(self) -> None:
        for node, broker in self.brokers.items():
            complaints = [line for line in broker.log().splitlines() if " ERROR " in line or "\tat dev.boltmem" in line]
            complaints += self.macs[node].broken_rules()
            if broker.process.poll() is not None:
                complaints.append(f"It exited with {broker.process.returncode}.")
            if complaints:
                raise ViolationError(f"Broker {node}: " + "\n".join(complaints[:10]))

    def dump_threads(self) -> None:
        """Into each broker's log."""
        for broker in self.brokers.values():
            broker.process.send_signal(signal.SIGQUIT)

    def _problems(self) -> list[str]:
        found = []
        for pair in self.topology.pairs:
            wanted = {("tcp", "up", _STREAMS)} | ({("rdma", "up", None)} if pair.cable else set())
            for node, other in (pair.nodes, pair.nodes[::-1]):
                peer = self.peer(node, other)
                if {(link["transport"], link["state"], link.get("streams")) for link in peer["links"]} != wanted:
                    found.append(f"{node} says of {other}: {peer}")
        return found or [problem for node in self.brokers for problem in self._problems_beyond_neighbours(node)]

    def _problems_beyond_neighbours(self, node: str) -> list[str]:
        """It must know of every link, and have a session with every node."""
        broker = self.brokers[node]
        links = broker.get("/topology")["links"]
        if sum(link["state"] == "up" for link in links) != len(self.topology.pairs) + len(self.topology.cabled):
            return [f"{node} knows of these links: {links}"]
        far = set(self.brokers) - self.topology.neighbours(node) - {node}
        replies = [broker.get(f"/regions/absent?node={other}") for other in far]
        return [f"{node} says: {reply}" for reply in replies if reply["code"] != "region_not_found"]

    def _admit(self, node: str) -> None:
        broker = self.brokers[node].ready()
        await_none(f"{node} to be ready", lambda: ["it is not"] * (broker.get("/actuator/health")["status"] != "UP"))
        self._point_proxies_at(node, broker.get("/node")["peerPort"])

    def _point_proxies_at(self, node: str, port: int | None) -> None:
        for pair, proxy in self.proxies.items():
            if pair.acceptor == node:
                proxy.target = port

    def _data_dir(self, node: str) -> Path:
        return self._folder / f"{node}-data"

    def _cables_of(self, node: str) -> list[str]:
        return [
            f"port {pair.device} cable={pair} ip=10.77.{pair.cable}.{pair.nodes.index(node) + 1} rate={_CABLE_RATE}"
            for pair in self.topology.cabled
            if node in pair.nodes
        ]

    def _stop(self, node: str) -> None:
        broker = self.brokers[node]
        shutil.copy(broker.folder / "log", self._folder / f"{node}.log")
        broker.stop()


def _state_and_parent(pid: int) -> list[str]:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return ["X", ""]


def _runs(pid: int) -> bool:
    return _state_and_parent(pid)[0] not in "XZ"
