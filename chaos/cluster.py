"""Three brokers. Each two are peers through a proxy, and cables join a to b and b to c, so b relays for a and c."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brokers import BrokerProcess
from simulator import SimulatedMac

from .checks import ViolationError, await_none
from .proxy import Proxy

NODES = ("a", "b", "c")
_STREAMS = 2
_CABLE_RATE = 200_000_000
_SETTINGS = {
    # Small, so that memory is soon reused and slabs come and go.
    "boltmem.capacity": "256MB",
    "boltmem.slab-size": "8MB",
    "boltmem.tcp.streams": _STREAMS,
    "boltmem.rdma.stall-timeout": "2s",
    "boltmem.rdma.keep-alive": "2s",
    # Faults come faster than a port's failures are forgiven.
    "boltmem.rdma.max-attempts": 1000,
}


@dataclass(frozen=True)
class Pair:
    dialer: str
    acceptor: str
    cable: int | None

    @property
    def nodes(self) -> tuple[str, str]:
        return self.dialer, self.acceptor

    @property
    def device(self) -> str:
        return f"rdma_en{self.cable}"

    def __str__(self) -> str:
        return f"{self.dialer}-{self.acceptor}"


PAIRS = (Pair("c", "a", None), Pair("a", "b", 1), Pair("b", "c", 2))


class Cluster:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self._folder = folder
        self.fabric = folder / "fabric"
        self.fabric.mkdir()
        self.proxies = {pair: stack.enter_context(contextlib.closing(Proxy())) for pair in PAIRS}
        self.macs = {node: SimulatedMac(folder / node, self.fabric, _ports_of(node)) for node in NODES}
        self.brokers: dict[str, BrokerProcess] = {}
        for pair in PAIRS:
            node = pair.dialer
            own = {
                "boltmem.rdma.library": self.macs[node].library,
                "boltmem.peers": f"127.0.0.1:{self.proxies[pair].port}",
            }
            self.brokers[node] = BrokerProcess(node, {**_SETTINGS, **own})
            stack.callback(self._stop, node)
        for node in NODES:
            self._point_proxy_at(node, self.brokers[node].ready().get("/node")["peerPort"])
        self.await_health()

    def restart(self, node: str) -> None:
        """With SIGKILL, which must take the link processes with it."""
        broker = self.brokers[node]
        children = self.children(node)
        self._point_proxy_at(node, None)
        broker.restart()
        await_none("a killed broker's link processes to end", lambda: [str(pid) for pid in children if _runs(pid)])
        self._point_proxy_at(node, broker.get("/node")["peerPort"])

    def children(self, node: str) -> list[int]:
        parent = str(self.brokers[node].process.pid)
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return [pid for pid in pids if _state_and_parent(pid)[1] == parent]

    def signal_link(self, node: str, pid: int, number: signal.Signals) -> None:
        """Does nothing unless that pid is still a child of the broker."""
        if pid in self.children(node):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def ports(self, node: str) -> list[dict[str, Any]]:
        return list(self.brokers[node].get("/devices")["verbs"])

    def peer(self, node: str, other: str) -> dict[str, Any]:
        peers = self.brokers[node].get("/peers")["peers"]
        return next((peer for peer in peers if peer["node"] == other), {"state": "unknown", "links": []})

    def await_health(self) -> None:
        await_none("every peer, stream and cable to be up", self._ailments)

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

    def _ailments(self) -> list[str]:
        found = []
        for pair in PAIRS:
            wanted = {("tcp", "up", _STREAMS)} | ({("rdma", "up", None)} if pair.cable else set())
            for node, other in (pair.nodes, pair.nodes[::-1]):
                peer = self.peer(node, other)
                if {(link["transport"], link["state"], link.get("streams")) for link in peer["links"]} != wanted:
                    found.append(f"{node} says of {other}: {peer}")
        return found

    def _point_proxy_at(self, node: str, port: int | None) -> None:
        self.proxies[next(pair for pair in PAIRS if pair.acceptor == node)].target = port

    def _stop(self, node: str) -> None:
        broker = self.brokers[node]
        shutil.copy(broker.folder / "log", self._folder / f"{node}.log")
        broker.stop()


def _ports_of(node: str) -> list[str]:
    return [
        f"port {pair.device} cable={pair} ip=10.77.{pair.cable}.{pair.nodes.index(node) + 1} rate={_CABLE_RATE}"
        for pair in PAIRS
        if pair.cable and node in pair.nodes
    ]


def _state_and_parent(pid: int) -> list[str]:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return ["X", ""]


def _runs(pid: int) -> bool:
    return _state_and_parent(pid)[0] not in "XZ"
