"""Four brokers serve the suite, in a chain. Each dials the one before it:

old-1 <- new-1 <- old-2 <- new-2
"""

import contextlib

import pytest

from brokers import REPOSITORY, BrokerProcess, eventually, jar, peer_of
from support import delete_regions
from versions import Version, built_release

_SETTINGS = {"boltmem.capacity": "256MB", "boltmem.slab-size": "64MB", "boltmem.rdma.enabled": "false"}


@pytest.fixture(scope="session")
def release():
    return built_release()


@pytest.fixture(scope="session")
def today():
    return Version(REPOSITORY, jar().resolve())


@pytest.fixture(scope="session")
def running_chain(release, today):
    with contextlib.ExitStack() as stack:
        last = stack.enter_context(BrokerProcess("old-1", _SETTINGS, command=release.java_command))
        servers = {last.node: last}
        for node, version in (("new-1", today), ("old-2", release), ("new-2", today)):
            last = servers[node] = stack.enter_context(peer_of(last, node, _SETTINGS, command=version.java_command))
        eventually(lambda: all(_sees_three_links(server) for server in servers.values()), "the whole chain")
        yield servers


@pytest.fixture
def chain(running_chain):
    """The brokers by name, with no regions."""
    yield running_chain
    for server in running_chain.values():
        delete_regions(server)


def _sees_three_links(server):
    return [link["state"] for link in server.get("/topology")["links"]] == ["up"] * 3
