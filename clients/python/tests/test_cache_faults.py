"""A broker that is dead, frozen, restarted or without a cache costs a miss, and never an error."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boltmem
from boltmem._cache.faults import Faults
from brokers import BrokerProcess, eventually, peer_of
from cache_chains import content, put_chain
from support import stopped

pytestmark = pytest.mark.long

SIZE = 40_000
SETTINGS = {"boltmem.capacity": "64MB", "boltmem.slab-size": "4MB"}
either_way = pytest.mark.parametrize("local", [True, False], ids=["socket", "rest"])


@pytest.fixture(scope="module")
def server():
    with BrokerProcess("fragile", SETTINGS) as server:
        yield server


def check_out_of_use(cache, keys):
    assert (cache.lookup(keys, timeout=0).chunks, cache.lookup_snapshot(keys, timeout=0).chunks) == (0, 0)
    assert not cache.put(keys[0], content(keys[0], SIZE))
    with cache.reserve(keys[0], SIZE) as entry:
        entry.numpy()[:] = content(keys[0], SIZE)
    assert not entry.stored


def is_whole(cache, keys):
    with cache.lookup(keys) as hit:
        assert all(np.array_equal(entry.numpy(), content(entry.key, SIZE)) for entry in hit)
        return hit.chunks == len(keys)


def test_a_killed_broker_is_a_miss_and_its_successor_is_found(server, caplog):
    with boltmem.connect(server.url) as near, boltmem.connect(server.url, local=False) as far:
        caches = [broker.prefix_cache({"test": "killed"}, 2) for broker in (near, far)]
        keys = caches[0].keys(range(6))
        assert all(put_chain(caches[0], keys, SIZE))
        hits = [cache.lookup(keys) for cache in caches]
        with caches[0].reserve(keys[0], SIZE, snapshot=True) as interrupted:
            server.process.kill()
            server.process.wait(60)
            interrupted.numpy()[:] = 1
        assert (interrupted.wanted, interrupted.stored) == (True, False)
        for cache, hit in zip(caches, hits, strict=True):
            check_out_of_use(cache, keys)
            assert np.array_equal(hit[2].numpy(), content(keys[2], SIZE))
            with pytest.raises(boltmem.BrokerUnreachableError):
                cache.clear()
        assert [record.name for record in caplog.records] == ["boltmem.cache"] * 2

        server.restart()
        for cache in (*caches, near.prefix_cache({"test": "killed"}, 2)):
            assert not cache.lookup(keys)
            assert all(put_chain(cache, keys, SIZE))
            assert is_whole(cache, keys)
            cache.clear()


def test_a_restart_between_two_calls_costs_no_put(server):
    with boltmem.connect(server.url) as broker:
        cache = broker.prefix_cache({"test": "restarted"}, 2)
        keys = cache.keys(range(6))
        for _ in range(2):
            assert all(put_chain(cache, keys, SIZE))
            assert is_whole(cache, keys)
            server.restart()


@either_way
def test_a_frozen_broker_is_a_miss_until_it_wakes(server, local):
    with boltmem.connect(server.url, local=local, timeout=2) as broker:
        used, unused = (broker.prefix_cache({"test": "frozen", "local": local}, 2) for _ in range(2))
        keys = used.keys(range(6))
        eventually(lambda: all(put_chain(used, keys, SIZE)) and is_whole(used, keys), "a slow start to pass")
        with stopped(server):
            check_out_of_use(used, keys)
            check_out_of_use(unused, keys)
        for cache in (used, unused):
            eventually(lambda cache=cache: is_whole(cache, keys), "the cache to try again")


def test_a_broker_that_froze_is_left_alone_for_a_while(server):
    with boltmem.connect(server.url) as broker:
        cache = broker.prefix_cache({"test": "paused"}, 2)
        keys = cache.keys(range(2))
        assert all(put_chain(cache, keys, SIZE))
        with stopped(server):
            assert not cache.put(keys[0], b"late", snapshot=True)
        before = server.get("/cache")["lookups"]
        assert not cache.lookup(keys)
        assert server.get("/cache")["lookups"] == before
        eventually(lambda: is_whole(cache, keys), "the cache to try again")
        assert not cache.lookup_snapshot(keys)


def test_a_lookup_that_waits_holds_up_no_other_call(server):
    """A frozen peer keeps each miss waiting. Calls that shared its connection would end only between two misses."""
    with peer_of(server, "silent", SETTINGS) as peer, boltmem.connect(server.url) as broker:
        cache = broker.prefix_cache({"test": "slow"}, 2)
        keys, absent = cache.keys(range(4)), cache.keys([9, 9])
        put_chain(cache, keys, SIZE)
        earlier = cache.lookup(keys)

        def other_calls_during_a_miss():
            lookups = server.get("/cache")["lookups"]
            asking = threading.Event()
            miss = thread.submit(lambda: asking.set() or cache.lookup(absent))
            assert asking.wait(60)
            for _ in range(5):
                assert np.array_equal(earlier[1].numpy(), content(keys[1], SIZE))
                assert cache.put(keys[0], b"state", snapshot=True)
                assert is_whole(cache, keys)
                broker.create(1).delete()
            overtaken = not miss.done()
            assert not miss.result()
            assert server.get("/cache")["lookups"] == lookups + 6
            return overtaken

        with ThreadPoolExecutor(1) as thread, stopped(peer):
            assert any(other_calls_during_a_miss() for _ in range(8))


def test_a_cache_that_is_off_stores_and_finds_nothing():
    with BrokerProcess("off", {**SETTINGS, "boltmem.cache.memory": 0}) as server:
        for local in (True, False):
            with boltmem.connect(server.url, local=local) as broker:
                cache = broker.prefix_cache({}, 2)
                check_out_of_use(cache, cache.keys(range(4)))


def test_entries_come_from_disk_after_a_restart(tmp_path):
    settings = {**SETTINGS, "boltmem.cache.disk": "64MB", "boltmem.data-dir": tmp_path}
    with BrokerProcess("with-disk", settings) as server, boltmem.connect(server.url) as broker:
        cache = broker.prefix_cache({}, 2)
        keys = cache.keys(range(6))
        assert all(put_chain(cache, keys, SIZE))
        eventually(lambda: server.get("/cache")["diskEntries"] == 3, "the entries to be written")
        server.restart()
        with cache.lookup(keys) as hit:
            assert [entry.source for entry in hit] == ["disk"] * 3
        assert is_whole(cache, keys)


def test_a_warning_has_no_key(caplog):
    Faults(pause_seconds=1).report(boltmem.NotFoundError(f'There is no call at "/cache/entries/{"ab" * 32}".'))
    assert caplog.messages[0].endswith('There is no call at "/cache/entries/KEY".')
