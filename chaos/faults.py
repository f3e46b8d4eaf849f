"""The faults. Each returns once it has had its effect and is lifted, and the cluster must then mend itself."""

from __future__ import annotations

import contextlib
import http.client
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

from .checks import ViolationError, await_none
from .cluster import NODES, Cluster, Pair
from .crew import Crew
from .ledger import Ledger
from .proxy import CONTROL, SIDE_CHANNEL, STREAM, Damage, End

DOWN_WITHIN_SECONDS = 5


@dataclass(frozen=True)
class Scene:
    cluster: Cluster
    crew: Crew
    ledger: Ledger
    rng: random.Random


def kill_worker(scene: Scene, place: int) -> None:
    time.sleep(scene.rng.uniform(0, 1))
    pid = scene.crew.kill_and_replace(place)

    def its_holds() -> list[str]:
        # A broker that is being killed or frozen meanwhile is looked at with the baseline.
        with contextlib.suppress(OSError, http.client.HTTPException):
            holds = [hold for broker in scene.cluster.brokers.values() for hold in broker.get("/holds")["holds"]]
            return [str(hold) for hold in holds if hold.get("pid") == pid]
        return []

    await_none("a dead worker's holds to end", its_holds)


def stop_worker(scene: Scene, place: int) -> None:
    worker = scene.crew.workers[place]
    with _stopped(scene, worker.name, worker.process):
        time.sleep(scene.rng.uniform(0.5, 3))


def kill_broker(scene: Scene, node: str) -> None:
    scene.cluster.restart(node)


def stop_broker(scene: Scene, node: str) -> None:
    watchers = set(NODES) - {node}
    with _stopped(scene, node, scene.cluster.brokers[node].process):
        start = time.monotonic()
        while watchers:
            time.sleep(0.05)
            asked = time.monotonic() - start
            watchers = {each for each in watchers if scene.cluster.peer(each, node)["state"] != "down"}
            if watchers and asked > DOWN_WITHIN_SECONDS:
                raise ViolationError(f"{asked:.1f} s after {node} froze, {sorted(watchers)} did not have it down.")
        scene.ledger.measure("frozen peer until down", time.monotonic() - start)


def kill_link(scene: Scene, pair: Pair) -> None:
    node = scene.rng.choice(pair.nodes)
    with _until_link_restarts(scene, node, pair) as pid:
        scene.cluster.signal_link(node, pid, signal.SIGKILL)


def stop_link(scene: Scene, pair: Pair) -> None:
    """The broker must find out and kill it."""
    node = scene.rng.choice(pair.nodes)
    with contextlib.ExitStack() as afterwards, _until_link_restarts(scene, node, pair) as pid:
        afterwards.callback(scene.cluster.signal_link, node, pid, signal.SIGCONT)
        scene.cluster.signal_link(node, pid, signal.SIGSTOP)


def pull_cable(scene: Scene, pair: Pair) -> None:
    cable = scene.cluster.fabric / f"cable-{pair}"
    draft = cable.with_suffix(".draft")
    with _until_link_restarts(scene, pair.dialer, pair), _until_link_restarts(scene, pair.acceptor, pair):
        draft.write_text("unplugged")
        draft.replace(cable)
    draft.write_text("plugged")
    draft.replace(cable)


def lose_message(scene: Scene, pair: Pair) -> None:
    node = scene.rng.choice(pair.nodes)
    with _until_link_restarts(scene, node, pair):
        _spoil_message(scene, node, pair, "lose")


def corrupt_messages(scene: Scene, pair: Pair) -> None:
    """Several, as one may hit a transfer that is cancelled anyway."""
    for _ in range(6):
        _spoil_message(scene, scene.rng.choice(pair.nodes), pair, "corrupt")


def cut(scene: Scene, pair: Pair) -> None:
    for purpose in (STREAM, STREAM, *scene.rng.choice([[CONTROL], [SIDE_CHANNEL], [SIDE_CHANNEL, CONTROL]])):
        for connection in scene.cluster.proxies[pair].connections(purpose):
            connection.cut()
        time.sleep(scene.rng.uniform(0.1, 0.5))


def stall(scene: Scene, pair: Pair) -> None:
    """For less or more than the limits on silence. What was held up then arrives."""
    purposes = scene.rng.choice([[CONTROL], [STREAM, SIDE_CHANNEL], [CONTROL, STREAM, SIDE_CHANNEL]])
    connections = scene.cluster.proxies[pair].connections(*purposes)
    for connection in connections:
        connection.flowing.clear()
    time.sleep(scene.rng.choice([1, 3.5, 4.5]))
    for connection in connections:
        connection.flowing.set()


def half_open_session(scene: Scene, pair: Pair) -> None:
    _leave_half_open(scene, pair, scene.rng.choice(["dialer", "acceptor"]), CONTROL)


def half_open_streams(scene: Scene, pair: Pair) -> None:
    _leave_half_open(scene, pair, scene.rng.choice(["dialer", "dialer", "acceptor"]), STREAM, SIDE_CHANNEL)


def corrupt_payload(scene: Scene, pair: Pair) -> None:
    _damage(scene, pair, Damage(STREAM, payload=True, flips_left=8, rng=scene.rng))


def corrupt_requests(scene: Scene, pair: Pair) -> None:
    _damage(scene, pair, Damage(STREAM, payload=False, flips_left=8, rng=scene.rng))
    if pair.cable:
        _damage(scene, pair, Damage(SIDE_CHANNEL, payload=False, flips_left=1, rng=scene.rng))


def corrupt_control(scene: Scene, pair: Pair) -> None:
    _damage(scene, pair, Damage(CONTROL, payload=False, flips_left=2, rng=scene.rng))


@contextlib.contextmanager
def _stopped(scene: Scene, name: str, process: subprocess.Popen[bytes]) -> Iterator[None]:
    with scene.ledger.frozen(name):
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def _until_link_restarts(scene: Scene, node: str, pair: Pair) -> Iterator[int]:
    """Yields the pid of the link process, and then waits for that one to be gone."""
    pid = next(port["pid"] for port in scene.cluster.ports(node) if port["device"] == pair.device)
    yield pid
    await_none(f"{node}'s link process to end", lambda: [f"{pid} lives"] * (pid in scene.cluster.children(node)))


def _spoil_message(scene: Scene, node: str, pair: Pair, how: str) -> None:
    mac = scene.cluster.macs[node]
    before = mac.count(how, f"port={pair.device}")
    # Above the size of a keep-alive.
    mac.set_fault(pair.device, f"{how} nth={scene.rng.randint(1, 3)} above=4096")
    await_none(f"a message to {how}", lambda: ["none was sent"] * (mac.count(how, f"port={pair.device}") == before))
    mac.clear_fault(pair.device)


def _leave_half_open(scene: Scene, pair: Pair, deceived: End, *purposes: str) -> None:
    connections = scene.cluster.proxies[pair].connections(*purposes)
    for connection in connections:
        connection.leave_half_open(deceived)
    await_none(
        f"the {deceived} of {pair} to give up its half-open connections",
        lambda: [f"one for {each.purpose}" for each in connections if each.is_open],
    )


def _damage(scene: Scene, pair: Pair, damage: Damage) -> None:
    proxy = scene.cluster.proxies[pair]
    proxy.damage = damage
    await_none(f"traffic to damage on {pair}", lambda: ["there is too little"] * (damage.flips_left > 0))
    proxy.damage = None
