"""Three brokers serve the whole suite: the peers alpha and beta, and a small one that wants a token."""

import contextlib
import gc
import os

import pytest

import boltmem
from brokers import BrokerProcess, eventually, peer_of
from support import TOKEN, delete_regions

_LARGE = {"boltmem.capacity": "6GB", "boltmem.slab-size": "64MB"}


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    for name in ("BOLTMEM_URL", "BOLTMEM_TOKEN", "BOLTMEM_SOCKET", "BOLTMEM_CA_FILE"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def alpha():
    with BrokerProcess("alpha", _LARGE) as server:
        yield server


@pytest.fixture(scope="session")
def beta(alpha):
    with peer_of(alpha, "beta", _LARGE) as server:
        yield server


@pytest.fixture(scope="session")
def small():
    settings = {"boltmem.capacity": "8MB", "boltmem.slab-size": "4MB", "boltmem.token": TOKEN}
    with BrokerProcess("small", settings) as server:
        yield server


@contextlib.contextmanager
def _leaving_nothing(server):
    token = server.settings.get("boltmem.token")
    with boltmem.connect(server.url, token=token, local=True) as connection:
        yield connection
    delete_regions(server)


@pytest.fixture
def broker(alpha):
    with _leaving_nothing(alpha) as connection:
        yield connection


@pytest.fixture
def peer(beta):
    with _leaving_nothing(beta) as connection:
        yield connection


@pytest.fixture
def small_broker(small):
    """Its tests count on all of its memory, which an earlier test's traceback may still hold."""
    gc.collect()
    eventually(lambda: small.get("/node")["usedBytes"] == 0, "the small broker to be empty")
    with _leaving_nothing(small) as connection:
        yield connection


@pytest.fixture
def remote(alpha, broker):
    with boltmem.connect(alpha.url, local=False) as connection:
        yield connection
