"""The faults. Each returns once it has had its effect and is lifted, and the cluster must then recover by itself."""

from __future__ import annotations

import contextlib
import http.client
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import boltmem

from .checks import ViolationError, await_none, check_bytes
from .cluster import Cluster
from .pool import WorkerPool
from .proxy import CONTROL, SIDE_CHANNEL, STREAM, TUNNELS, Damage, End
from .results import Results
from .topology import Pair

DOWN_WITHIN_SECONDS = 5
SOCKET_BACK_WITHIN_SECONDS = 5
_INTERRUPTED_BYTES = 24 << 20
_NOT_CONTROL = [STREAM, SIDE_CHANNEL, *TUNNELS]


@dataclass(frozen=True)
class Context:
    cluster: Cluster
    pool: WorkerPool
    results: Results
    rng: random.Random


def kill_worker(context: Context, place: int) -> None:
    time.sleep(context.rng.uniform(0, 1))
    pid = context.pool.kill_and_replace(place)

    def its_holds() -> list[str]:
        # A broker that is being stopped meanwhile is looked at with the baseline.
        with contextlib.suppress(OSError, http.client.HTTPException):
            replies = [broker.get("/holds") for broker in context.cluster.brokers.values()]
            return [str(hold) for reply in replies for hold in reply.get("holds", []) if hold.get("pid") == pid]
        return []

    await_none("a dead worker's holds to end", its_holds)


def stop_worker(context: Context, place: int) -> None:
    worker = context.pool.workers[place]
    with _stopped(context, worker.name, worker.process):
        time.sleep(context.rng.uniform(0.5, 3))


def kill_broker(context: Context, node: str) -> None:
    with context.results.away(node), context.cluster.replacing(node):
        context.cluster.brokers[node].process.kill()


def stop_broker(context: Context, node: str) -> None:
    """In the middle of a push to it, whose destination is reused as soon as a cancel answers 200."""
    cluster = context.cluster
    origin = context.rng.choice(sorted(cluster.topology.neighbours(node)))
    with cluster.connect(origin) as sender, cluster.connect(node) as receiver:
        source, destination = sender.create(_INTERRUPTED_BYTES), receiver.create(_INTERRUPTED_BYTES)
        view = destination.numpy(dtype="uint8")
        push = sender.push(source.id, node, destination.id, transport=context.rng.choice(["tcp", "rdma"]))

        def cancel_and_reuse() -> list[str]:
            try:
                push.cancel()
            except (boltmem.PeerUnavailableError, boltmem.TransferTimeoutError) as unconfirmed:
                context.results.count("cancel repeated")
                return [str(unconfirmed)]
            view[:] = 7
            return []

        time.sleep(context.rng.uniform(0, 0.03))
        with _stopped(context, node, cluster.brokers[node].process):
            _await_down(context, node)
            is_unconfirmed = cancel_and_reuse()
        if is_unconfirmed:
            await_none("a cancel to be confirmed", cancel_and_reuse)
        cluster.await_health()
        check_bytes(f"After a cancel, {destination!r}", view, np.full_like(view, 7))


def remove_socket(context: Context, node: str) -> None:
    """As a cleaner of /tmp does. A worker that is connected must not notice, and a new one must soon get views."""
    cluster = context.cluster
    with cluster.connect(node) as old:
        region = old.create(4096)
        cluster.brokers[node].socket.unlink()
        start = time.monotonic()
        region.numpy(dtype="uint8")[:] = 7
        old.create(1).delete()

        def refusals() -> list[str]:
            try:
                with cluster.connect(node) as new, new.open(region.id) as shared:
                    if not (shared.numpy(dtype="uint8") == 7).all():
                        raise ViolationError(f"A new worker sees other bytes in {region!r}.")
            except boltmem.NotLocalError as refusal:
                return [str(refusal)]
            return []

        await_none("a new worker to get a view", refusals, SOCKET_BACK_WITHIN_SECONDS)
        context.results.measure("removed socket until a new view", time.monotonic() - start)


def kill_link(context: Context, pair: Pair) -> None:
    node = context.rng.choice(pair.nodes)
    with _until_link_restarts(context, node, pair) as pid:
        context.cluster.signal_link(node, pid, signal.SIGKILL)


def stop_link(context: Context, pair: Pair) -> None:
    """The broker must find out and kill it."""
    node = context.rng.choice(pair.nodes)
    with contextlib.ExitStack() as afterwards, _until_link_restarts(context, node, pair) as pid:
        afterwards.callback(context.cluster.signal_link, node, pid, signal.SIGCONT)
        context.cluster.signal_link(node, pid, signal.SIGSTOP)


def pull_cable(context: Context, pair: Pair) -> None:
    cable = context.cluster.fabric / f"cable-{pair}"
    draft = cable.with_suffix(".draft")
    with _until_link_restarts(context, pair.dialer, pair), _until_link_restarts(context, pair.acceptor, pair):
        draft.write_text("unplugged")
        draft.replace(cable)
    draft.write_text("plugged")
    draft.replace(cable)


def lose_message(context: Context, pair: Pair) -> None:
    node = context.rng.choice(pair.nodes)
    with _until_link_restarts(context, node, pair):
        _damage_message(context, node, pair, "lose")


def corrupt_messages(context: Context, pair: Pair) -> None:
    """Several, as one may hit a transfer that is cancelled anyway."""
    for _ in range(6):
        _damage_message(context, context.rng.choice(pair.nodes), pair, "corrupt")


def cut(context: Context, pair: Pair) -> None:
    for purpose in (
        STREAM,
        STREAM,
        *TUNNELS,
        *context.rng.choice([[CONTROL], [SIDE_CHANNEL], [SIDE_CHANNEL, CONTROL]]),
    ):
        for connection in context.cluster.proxies[pair].connections(purpose):
            connection.cut()
        time.sleep(context.rng.uniform(0.1, 0.5))


def stall(context: Context, pair: Pair) -> None:
    """For less or more than the limits on silence. What was held up then arrives."""
    purposes = context.rng.choice([[CONTROL], _NOT_CONTROL, [CONTROL, *_NOT_CONTROL]])
    connections = context.cluster.proxies[pair].connections(*purposes)
    for connection in connections:
        connection.flowing.clear()
    time.sleep(context.rng.choice([1, 3.5, 4.5]))
    for connection in connections:
        connection.flowing.set()


def half_open_session(context: Context, pair: Pair) -> None:
    _leave_half_open(context, pair, context.rng.choice(["dialer", "acceptor"]), CONTROL)


def half_open_streams(context: Context, pair: Pair) -> None:
    _leave_half_open(context, pair, context.rng.choice(["dialer", "dialer", "acceptor"]), *_NOT_CONTROL)


def corrupt_payload(context: Context, pair: Pair) -> None:
    _damage(context, pair, Damage(STREAM, payload=True, flips_left=8, rng=context.rng))


def corrupt_requests(context: Context, pair: Pair) -> None:
    _damage(context, pair, Damage(STREAM, payload=False, flips_left=8, rng=context.rng))
    if pair.cable:
        _damage(context, pair, Damage(SIDE_CHANNEL, payload=False, flips_left=1, rng=context.rng))


def corrupt_control(context: Context, pair: Pair) -> None:
    _damage(context, pair, Damage(CONTROL, payload=False, flips_left=2, rng=context.rng))


@contextlib.contextmanager
def _stopped(context: Context, name: str, process: subprocess.Popen[bytes]) -> Iterator[None]:
    with context.results.frozen(name):
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def _until_link_restarts(context: Context, node: str, pair: Pair) -> Iterator[int]:
    """Yields the pid of the link process, and then waits for that one to be gone."""
    pid = next(port["pid"] for port in context.cluster.ports(node) if port["device"] == pair.device)
    yield pid
    await_none(f"{node}'s link process to end", lambda: [f"{pid} lives"] * (pid in context.cluster.children(node)))


def _await_down(context: Context, node: str) -> None:
    watchers = context.cluster.topology.neighbours(node)
    start = time.monotonic()
    while watchers:
        time.sleep(0.05)
        asked = time.monotonic() - start
        watchers = {each for each in watchers if context.cluster.peer(each, node)["state"] != "down"}
        if watchers and asked > DOWN_WITHIN_SECONDS:
            raise ViolationError(f"{asked:.1f} s after {node} froze, {sorted(watchers)} did not have it down.")
    context.results.measure("frozen peer until down", time.monotonic() - start)


def _damage_message(context: Context, node: str, pair: Pair, how: str) -> None:
    mac = context.cluster.macs[node]
    before = mac.count(how, f"port={pair.device}")
    # Above the size of a keep-alive.
    mac.set_fault(pair.device, f"{how} nth={context.rng.randint(1, 3)} above=4096")
    await_none(f"a message to {how}", lambda: ["none was sent"] * (mac.count(how, f"port={pair.device}") == before))
    mac.clear_fault(pair.device)


def _leave_half_open(context: Context, pair: Pair, deceived: End, *purposes: str) -> None:
    connections = context.cluster.proxies[pair].connections(*purposes)
    for connection in connections:
        connection.leave_half_open(deceived)
    await_none(
        f"the {deceived} of {pair} to give up its half-open connections",
        lambda: [f"one for {each.purpose}" for each in connections if each.is_open],
    )


def _damage(context: Context, pair: Pair, damage: Damage) -> None:
    proxy = context.cluster.proxies[pair]
    proxy.damage = damage
    await_none(f"traffic to damage on {pair}", lambda: ["there is too little"] * (damage.flips_left > 0))
    proxy.damage = None
