"""Two brokers with tokens, on one simulated Thunderbolt cable, serve the tests that need a cluster."""

import tarfile

import pytest

import boltmem
from brokers import REPOSITORY, BrokerProcess, eventually, peer_of
from browsing import chromium
from operating import METRICS_TOKEN, TOKEN, call
from simulator import cabled_pair, cables_up
from support import delete_regions


@pytest.fixture(scope="session")
def _studios(tmp_path_factory):
    shared = {
        "boltmem.capacity": "256MB",
        "boltmem.slab-size": "64MB",
        "boltmem.cache.disk": "128MB",
        "boltmem.token": TOKEN,
        "boltmem.metrics-token": METRICS_TOKEN,
    }
    macs = cabled_pair(tmp_path_factory.mktemp("macs"))
    one, two = (
        {
            **shared,
            "boltmem.rdma.library": mac.library,
            "boltmem.data-dir": tmp_path_factory.mktemp("data"),
            "boltmem.models-dir": tmp_path_factory.mktemp("models"),
        }
        for mac in macs
    )
    with BrokerProcess("studio-1", one) as first, peer_of(first, "studio-2", two) as second:
        yield first, second


@pytest.fixture
def studios(_studios):
    eventually(lambda: all(cables_up(server) == 1 for server in _studios), "the cable to be up")
    yield _studios
    for server in _studios:
        delete_regions(server)
        assert call(server.port, "DELETE", "/cache").status == 200


@pytest.fixture
def worker(studios):
    with boltmem.connect(studios[0].url, token=TOKEN, local=True) as connection:
        yield connection


@pytest.fixture(scope="session")
def _solo():
    with BrokerProcess("solo", {"boltmem.cluster-secret": None, "boltmem.rdma.enabled": "false"}) as broker:
        yield broker


@pytest.fixture
def solo(_solo):
    """A broker with no token, no peer and no device."""
    yield _solo
    delete_regions(_solo)
    assert call(_solo.port, "DELETE", "/cache").status == 200


@pytest.fixture(scope="session")
def _browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def browser(_browser):
    """A new tab, which has no token."""
    _browser.switch_to.new_window()
    _browser.get_log("browser")
    yield _browser
    _browser.close()
    _browser.switch_to.window(_browser.window_handles[0])


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The archive of `make dist`, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("release") / "a 100% <new> place"
    with tarfile.open(
        max(REPOSITORY.glob("target/boltmem-*.tar.gz"), key=lambda file: file.stat().st_mtime)
    ) as archive:
        archive.extractall(folder, filter="data")
    (root,) = folder.iterdir()
    return root
