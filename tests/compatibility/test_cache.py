"""The prefix cache, in a cluster whose released brokers have none."""

import os

import pytest

import boltmem
from brokers import eventually
from commands import JAVA, CommandError, run
from support import MIB, stopped
from versions import HERE

# Several of a relay's batches, and a ragged end.
SIZE = 9 * MIB + 77


@pytest.fixture
def identity(request):
    """Each test's own, so that it finds no other's entries."""
    return {"weights": request.node.name}


def test_a_released_peer_is_not_asked(chain, identity):
    server = chain["new-1"]

    def misses_as_absent(cache):
        before = server.get("/cache")["misses"]
        assert len(cache.lookup(cache.keys([1]))) == 0
        return server.get("/cache")["misses"] == {**before, "absent": before["absent"] + 1}

    with boltmem.connect(server.url) as broker:
        cache = broker.prefix_cache(identity, chunk_tokens=1)
        # On a busy machine, today's other broker may be late for one lookup.
        eventually(lambda: misses_as_absent(cache), "a miss that blames no peer")
        # If it were asked, it would be silent now, for as long as it counts as up.
        with stopped(chain["old-1"]):
            assert any(misses_as_absent(cache) and server.sees("old-1") for _ in range(3))
    assert server.get("/cache")["misses"]["fetch_failed"] == 0


@pytest.mark.parametrize(("here", "there"), [("new-1", "new-2"), ("new-2", "new-1")])
def test_entries_come_through_a_released_relay(chain, identity, here, there):
    contents = [os.urandom(SIZE), os.urandom(1)]
    with boltmem.connect(chain[here].url) as near, boltmem.connect(chain[there].url) as far:
        reader, writer = (broker.prefix_cache(identity, chunk_tokens=1) for broker in (near, far))
        keys = writer.keys([1, 2, 3])
        assert writer.put(keys[0], contents[0])
        assert writer.put(keys[1], contents[1], parent=keys[0])

        with eventually(lambda: reader.lookup(keys, timeout=60), "the peer to answer in time") as hit:
            assert [entry.source for entry in hit] == [there, there]
            assert [entry.numpy().tobytes() for entry in hit] == contents

        removed = reader.clear(everywhere=True)
    assert (removed["entries"], removed["unanswered"]) == (4, [])
    assert chain[here].get("/cache")["misses"]["fetch_failed"] == 0


@pytest.mark.parametrize("local", [True, False], ids=["socket", "http"])
def test_to_the_python_client_a_released_broker_has_its_cache_off(chain, identity, local):
    with boltmem.connect(chain["old-1"].url, local=local) as broker:
        region = broker.create(4)
        region.write(b"abcd")
        cache = broker.prefix_cache(identity, chunk_tokens=1)
        keys = cache.keys([1, 2])

        assert not cache.put(keys[0], bytes(SIZE))
        with cache.reserve(keys[0], 8) as entry:
            entry.numpy()[:] = 1
        assert not entry.stored
        assert (len(cache.lookup(keys)), len(cache.lookup_snapshot(keys))) == (0, 0)

        assert region.read() == b"abcd"


def test_to_the_java_client_a_released_broker_has_its_cache_off(chain, release, today):
    (jna,) = release.root.glob("target/dependency/jna-*.jar")
    program = (JAVA, "-XX:TieredStopAtLevel=1", "-cp", f"{today.built_java_client()}:{jna}", HERE / "UseCache.java")
    assert run(*program, chain["old-1"].url).splitlines() == ["false 0"] * 2
    assert run(*program, chain["new-1"].url).splitlines() == ["true 1"] * 2


def test_the_command_says_that_a_released_broker_has_no_cache(chain, today):
    with pytest.raises(CommandError, match="has no prefix cache"):
        today.command_line(chain["old-1"], "cache")
