"""Three released nodes are upgraded in turn, and then restarted in turn, while each pushes to the next."""

import contextlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import boltmem
from brokers import BrokerProcess, eventually, free_port
from support import MIB

NODES = ["a", "b", "c"]
SETTINGS = {"boltmem.capacity": "256MB", "boltmem.rdma.enabled": "false"}


class Load:
    """A transfer may fail only if one of its two nodes was restarting, and never delivers a wrong byte."""

    def __init__(self, brokers):
        self.brokers = brokers
        self.done = dict.fromkeys(NODES, 0)
        self.restarts = dict.fromkeys(NODES, 0)
        """Odd during one."""
        self.stopping = threading.Event()

    def push_for_ever(self, source, destination):
        while not self.stopping.is_set():
            before = self.restarts[source], self.restarts[destination]
            try:
                self.push(self.brokers[source], self.brokers[destination])
                self.done[source] += 1
            except boltmem.BoltmemError:
                if before == (self.restarts[source], self.restarts[destination]) and not any(n % 2 for n in before):
                    raise
            time.sleep(0.05)

    def push(self, source, destination):
        content, name = os.urandom(2 * MIB), f"load-{os.urandom(8).hex()}"
        with boltmem.connect(source.url) as near, boltmem.connect(destination.url) as far:
            near.create(len(content), name=name).write(content)
            near.push(name, destination.node, seal=True, transport="tcp").wait(60)
            with far.open(name) as arrived:
                assert arrived.read() == content
                arrived.delete()

    def restart(self, node, running):
        self.restarts[node] += 1
        self.brokers[node].kill(signal.SIGTERM)
        self.brokers[node].start().ready()
        await_cluster(self.brokers)
        self.restarts[node] += 1
        before = dict(self.done)
        eventually(
            lambda: any(each.done() for each in running) or all(self.done[n] > before[n] + 1 for n in NODES),
            "every node to push again",
        )


def await_cluster(brokers):
    pairs = [(one, other) for one in NODES for other in NODES if one != other]
    eventually(lambda: all(brokers[one].sees(other) for one, other in pairs), "the brokers to see each other")


def test_a_rolling_upgrade_under_load(release, today):
    ports = {node: free_port() for node in NODES}
    with contextlib.ExitStack() as stack:
        brokers = {}
        for at, node in enumerate(NODES):
            own = {"boltmem.peer-port": ports[node], "boltmem.peers": f"127.0.0.1:{ports[NODES[at - 1]]}"}
            brokers[node] = BrokerProcess(node, SETTINGS | own, command=release.java_command)
            stack.callback(brokers[node].stop)
        for broker in brokers.values():
            broker.ready()
        await_cluster(brokers)
        load, pool = Load(brokers), stack.enter_context(ThreadPoolExecutor(3))
        stack.callback(load.stopping.set)
        running = [pool.submit(load.push_for_ever, NODES[at - 1], node) for at, node in enumerate(NODES)]

        for node, broker in brokers.items():
            broker.command = today.java_command
            broker.settings["boltmem.restart.keep-regions"] = "true"
            load.restart(node, running)
            if node == "a":
                keep_through_a_restart(release, load, running)
        load.stopping.set()
        for each in running:
            each.result()


def keep_through_a_restart(release, load, running):
    """Beside two released peers, and for a released client, which does not come back."""
    upgraded = load.brokers["a"]
    release.python(upgraded, "region = broker.create(3, name='kept'); region.write(b'abc'); region.seal().keep()")
    load.restart("a", running)
    assert (
        release.python(
            load.brokers["b"], "broker.pull('kept', 'a').wait(60); print(broker.open('kept').read())"
        ).strip()
        == "b'abc'"
    )
