"""The faults that no worker may notice, so that any failure during one is a violation."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import time
from collections.abc import Iterator

import numpy as np

import boltmem

from .checks import ViolationError, await_none, check_bytes
from .cluster import Cluster
from .faults import Context
from .proxy import CONTROL, TUNNELS
from .results import EVERYONE

_PAUSE_SECONDS = 7
"""Longer than every limit on silence, and than the leases."""
_LEASE_SECONDS = 5
_RELAYED_BYTES = 9 << 20
_RELAYED_AT_ONCE = 3
_TRIMMED_BYTES = 9 << 20
_TRIMS = 8


def pause_cluster(context: Context, nodes: list[str]) -> None:
    """As when all machines sleep."""
    cluster = context.cluster
    sessions = [each for proxy in cluster.proxies.values() for each in proxy.connections(CONTROL, *TUNNELS)]
    links = _link_processes(cluster)
    pids = [*links, *(broker.process.pid for broker in cluster.brokers.values())]
    pids += [worker.process.pid for worker in context.pool.workers]
    with contextlib.ExitStack() as stack:
        on = {node: stack.enter_context(cluster.connect(node)) for node in nodes}
        sources = {node: on[node].create(4096) for node in nodes}
        followers = []
        for origin, node in itertools.permutations(nodes, 2):
            name = f"copy-follows-{origin}"
            on[origin].push(sources[origin].id, node, name, follow=True).wait()
            followers.append(on[node].get(name))
        leases = [on[node].create(1, ttl_seconds=_LEASE_SECONDS) for node in nodes]

        with context.results.frozen(EVERYONE), _stopped(context.rng.sample(pids, len(pids))):
            time.sleep(_PAUSE_SECONDS)
        # For the timers that are overdue.
        time.sleep(0.5)

        for lease in leases:
            lease.renew(60)
        for follower in followers:
            if failure := follower.refresh().failure:
                raise ViolationError(f"The pause failed {follower!r}: {failure}")
            follower.delete()
    cluster.await_health()
    if ended := [each.purpose for each in sessions if not each.is_open]:
        raise ViolationError(f"The pause ended connections for {ended}.")
    if ended_links := links - _link_processes(cluster):
        raise ViolationError(f"The pause ended the link processes {ended_links}.")


def fill_relays(context: Context, ends: tuple[str, str]) -> None:
    """Every node but these two is full. Only a worker that wants a region on such a node may fail."""
    cluster = context.cluster
    relays = set(cluster.topology.nodes) - set(ends)
    noise = np.frombuffer(context.rng.randbytes(_RELAYED_BYTES), np.uint8)
    with context.results.full(relays), contextlib.ExitStack() as stack:
        fillers = [stack.enter_context(cluster.connect(node, local=False)) for node in relays]
        on = {node: stack.enter_context(cluster.connect(node)) for node in ends}
        for (origin, node), transport in itertools.product((ends, ends[::-1]), cluster.topology.relayed_transports):
            source = on[origin].create(_RELAYED_BYTES)
            source.numpy(dtype="uint8")[:] = noise
            copies = [on[node].create(_RELAYED_BYTES) for _ in range(_RELAYED_AT_ONCE)]
            # Again each time, as the workers free what they had there.
            for filler in fillers:
                _fill(filler, stack)
            pushes = [on[origin].push(source.id, node, copy.id, transport=transport) for copy in copies]
            for push, copy in zip(pushes, copies, strict=True):
                if not relays.intersection(push.wait().route):
                    raise ViolationError(f"A transfer passed no relay: {push.info}")
                check_bytes(f"Through a full relay, {copy!r}", copy.numpy(dtype="uint8"), noise)
                copy.delete()
            source.delete()


def trim_slabs(context: Context, nodes: list[str]) -> None:
    """Besides the slabs that the workers happen to have emptied, each trim finds one that was made for it."""
    with contextlib.ExitStack() as stack:
        on = {node: stack.enter_context(context.cluster.connect(node)) for node in nodes}
        left = dict.fromkeys(nodes, _TRIMS)

        def trim_each() -> list[str]:
            for node, connection in on.items():
                connection.create(_TRIMMED_BYTES, zeroed=False).delete()
                left[node] -= connection.trim()["slabs"] > 0
            return [f"{node} has {count} to go" for node, count in left.items() if count > 0]

        await_none("trims that release slabs", trim_each)


def _link_processes(cluster: Cluster) -> set[int]:
    """Not all of a broker's children: one that searches for devices comes and goes."""
    return {port["pid"] for node in cluster.brokers for port in cluster.ports(node) if port.get("pid")}


@contextlib.contextmanager
def _stopped(pids: list[int]) -> Iterator[None]:
    with contextlib.ExitStack() as afterwards:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
            afterwards.callback(os.kill, pid, signal.SIGCONT)
        yield


def _fill(connection: boltmem.Broker, afterwards: contextlib.ExitStack) -> None:
    def take_the_rest() -> list[str]:
        # A worker may get there first.
        with contextlib.suppress(boltmem.NoRoomError):
            while size := connection.node()["largestFreeBytes"]:
                afterwards.callback(connection.create(size, zeroed=False).delete)
            return []
        return [f"it has room: {connection.node()}"]

    await_none("a relay to be full", take_the_rest)
