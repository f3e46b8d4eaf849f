"""The prefix cache on working brokers, over the socket and over REST."""

import contextlib
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boltmem
from brokers import BrokerProcess, eventually, peer_of
from cache_chains import content, put_chain
from support import MIB, TOKEN, extra, linux_only, mapped_at, next_line, stopped, worker

SIZE = 40_000
IDENTITY = {"model": "test"}
SETTINGS = {"boltmem.capacity": "512MB", "boltmem.slab-size": "16MB", "boltmem.cache.memory": "128MB"}
IN_A_WORKER = f"cache = boltmem.connect().prefix_cache({IDENTITY}, 2); keys = cache.keys(range(8))\n"


@pytest.fixture(scope="module")
def here():
    with BrokerProcess("here", SETTINGS) as server:
        yield server


@pytest.fixture(scope="module")
def there(here):
    with peer_of(here, "there", SETTINGS) as server:
        yield server


@contextlib.contextmanager
def cache_of(server, *, local=True):
    with boltmem.connect(server.url, local=local, token=server.settings.get("boltmem.token")) as broker:
        cache = broker.prefix_cache(IDENTITY, chunk_tokens=2)
        yield cache
        cache.clear()


@pytest.fixture(params=["socket", "rest"])
def cache(request, here):
    with cache_of(here, local=request.param == "socket") as cache:
        yield cache


@pytest.fixture
def local(here):
    with cache_of(here) as cache:
        yield cache


@pytest.fixture
def keys(local):
    return local.keys(range(8))


def sources(cache, keys, size=SIZE):
    """Looks the keys up, and checks what it finds."""
    with cache.lookup(keys) as hit:
        assert [entry.key for entry in hit] == keys[: hit.chunks]
        for entry in hit:
            assert np.array_equal(entry.numpy(), content(entry.key, size))
        return [entry.source for entry in hit]


def churn(cache, salt=b"churn"):
    """Puts twice what the cache holds, so that whatever is not pinned goes and its memory is written again."""
    filler = np.full(4 * MIB, 0xEE, np.uint8)
    for key in cache.keys(range(128), salt):
        assert cache.put(key, filler, snapshot=True)


def has_room_for_all(cache):
    """Whether no pin or reservation is left, so that the whole cache can be reserved at once."""
    with contextlib.ExitStack() as stack:
        keys = cache.keys(range(64), b"all")
        wanted = all(stack.enter_context(cache.reserve(key, 4 * MIB)).wanted for key in keys)
    cache.clear()
    return wanted


def test_a_lookup_finds_the_longest_run_from_its_first_key(cache, keys):
    assert sources(cache, keys) == []
    assert put_chain(cache, keys[:3], SIZE) == [True] * 3
    assert sources(cache, keys) == ["memory"] * 3
    assert sources(cache, keys[1:]) == ["memory"] * 2
    assert sources(cache, [keys[0], keys[3], keys[1]]) == ["memory"]
    assert sources(cache, []) == []


def test_a_hit_is_a_sequence(cache, keys):
    put_chain(cache, keys[:3], SIZE)
    with cache.lookup(iter(keys)) as hit:
        assert (len(hit), hit.chunks, hit[-1].key, hit[0].size) == (3, 3, keys[2], SIZE)
        assert [entry.key for entry in hit[1:]] == keys[1:3]
        with pytest.raises(IndexError, match="has 3 entries"):
            hit[3]
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(hit[0])
    assert not cache.lookup(keys[3:])


def test_an_entry_without_its_parent_is_not_stored(cache, keys):
    assert not cache.put(keys[1], b"orphan", parent=keys[0])
    with cache.reserve(keys[1], 6, parent=keys[0]) as entry:
        entry.memoryview()[:] = b"orphan"
    assert not entry.stored
    assert sources(cache, keys[1:]) == []


def test_the_first_put_of_a_key_stands(cache, keys):
    put_chain(cache, keys[:1], SIZE)
    assert cache.put(keys[0], bytes(SIZE))
    with cache.reserve(keys[0], SIZE) as entry:
        entry.numpy()[:] = 0
    assert entry.stored
    assert sources(cache, keys) == ["memory"]


def test_the_deepest_snapshot_wins_and_is_apart_from_ordinary_entries(cache, keys):
    assert cache.lookup_snapshot(keys).chunks == 0
    put_chain(cache, keys, SIZE)
    assert cache.put(keys[0], b"shallow", snapshot=True)
    with cache.reserve(keys[2], 4, snapshot=True) as entry:
        entry.memoryview()[:] = b"deep"
    with cache.lookup_snapshot(keys) as hit:
        assert (len(hit), hit.chunks, hit[0].key, bytes(hit[0].memoryview())) == (1, 3, keys[2], b"deep")
    with cache.lookup_snapshot(keys[:2]) as hit:
        assert (hit.chunks, bytes(hit[0].memoryview())) == (1, b"shallow")
    assert sources(cache, keys) == ["memory"] * 4


def test_a_lookup_may_have_more_keys_than_one_rest_request(cache, local):
    keys = cache.keys(range(2 * 16_384))
    assert all(put_chain(local, keys[:3810], 8))
    assert len(sources(cache, keys, 8)) == 3810
    for index in (5, 9000):
        assert cache.put(keys[index], b"%d" % index, snapshot=True)
        with cache.lookup_snapshot(keys) as hit:
            assert (hit.chunks, hit[0].key, bytes(hit[0].memoryview())) == (index + 1, keys[index], b"%d" % index)


def test_a_reserved_entry_appears_only_at_a_clean_exit(cache, keys):
    with pytest.raises(ValueError, match="broadcast"), cache.reserve(keys[0], SIZE) as abandoned:
        abandoned.numpy()[:] = [1, 2]
    assert not abandoned.stored
    with cache.reserve(keys[0], SIZE) as entry:
        assert entry.wanted
        entry.numpy()[:] = content(keys[0], SIZE)
        assert sources(cache, keys) == []
    assert entry.stored
    assert sources(cache, keys) == ["memory"]


def test_a_local_writer_learns_what_it_need_not_fill(local, keys):
    put_chain(local, keys[:1], SIZE)
    with local.reserve(keys[0], SIZE) as present, local.reserve(keys[1], 1 << 30, keys[0]) as too_large:
        too_large.numpy()[-1] = 1
    assert (present.wanted, present.stored, too_large.wanted, too_large.stored) == (False, True, False, False)


def test_an_upload_that_has_no_room_is_not_stored(small):
    with cache_of(small, local=False) as cache:
        key = cache.keys([1, 2])[0]
        assert not cache.put(key, bytes(32 * MIB))
        assert not cache.lookup([key])


def test_a_token_reaches_the_caches_own_connections(small):
    assert small.settings["boltmem.token"] == TOKEN
    with cache_of(small) as local, cache_of(small, local=False) as remote:
        keys = local.keys(range(4))
        assert put_chain(local, keys, SIZE) == [True, True]
        assert sources(remote, keys) == ["memory"] * 2


@linux_only
def test_a_writers_views_cannot_change_a_committed_entry(cache, keys):
    with cache.reserve(keys[0], SIZE) as entry:
        array, part, raw = entry.numpy(), entry.numpy()[100:], entry.memoryview()
        array[:] = content(keys[0], SIZE)
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1
    with pytest.raises(boltmem.ClosedError):
        entry.numpy()
    assert np.array_equal(array, content(keys[0], SIZE))
    part[:] = 0
    raw[:100] = bytes(100)
    assert sources(cache, keys) == ["memory"]


def test_views_are_typed_bounded_and_read_only(cache, keys):
    assert cache.put(keys[0], np.arange(12, dtype="float32").reshape(4, 3).T)
    with cache.lookup(keys) as (entry,):
        assert entry.numpy(offset=16, shape=(1, 4), dtype="float32").tolist() == [[1, 4, 7, 10]]
        assert np.from_dlpack(entry).tobytes() == entry.memoryview() == entry.numpy().tobytes()
        assert (entry.numpy().flags.writeable, entry.memoryview().readonly) == (False, True)
        entry.numpy(copy=True)[:] = 0
        assert entry.numpy().any()
        with pytest.raises(boltmem.OutOfRangeError, match="the cache entry, which has 48"):
            entry.numpy(shape=49)


@linux_only
def test_torch_fills_and_reads_entries_but_cannot_change_one(cache, keys):
    torch = extra("torch")
    values = torch.arange(6, dtype=torch.bfloat16)
    assert cache.put(keys[0], values)
    with cache.reserve(keys[1], 12, keys[0]) as entry:
        tensor = entry.torch(dtype="bfloat16").copy_(values)
    tensor.zero_()
    for _ in range(2):
        with cache.lookup(keys) as hit:
            assert [entry.torch(dtype="bfloat16").tolist() for entry in hit] == [values.tolist()] * 2
            hit[0].torch().zero_()


def test_mlx_arrays_go_in_and_come_out(cache, keys):
    mx = extra("mlx.core")
    assert cache.put(keys[0], mx.arange(6).astype(mx.bfloat16))
    with cache.lookup(keys) as (entry,):
        assert entry.mlx(dtype="bfloat16", copy=True).tolist() == list(range(6))


@linux_only
def test_a_local_entry_is_filled_and_read_in_the_same_shared_memory(local, keys):
    with local.reserve(keys[0], SIZE) as entry:
        slab = mapped_at(entry.numpy().ctypes.data)
    with local.lookup(keys) as first, local.lookup(keys) as second:
        assert first[0].numpy().ctypes.data == second[0].numpy().ctypes.data
        assert mapped_at(first[0].numpy().ctypes.data) == slab is not None


def test_a_view_keeps_its_entry_through_eviction_a_clear_and_a_close(here, local, keys):
    put_chain(local, keys, SIZE)
    with boltmem.connect(here.url) as broker, broker.prefix_cache(IDENTITY, 2).lookup(keys) as hit:
        view = hit[2].numpy()[10:]
    churn(local)
    local.clear()
    churn(local, b"again")
    assert np.array_equal(view, content(keys[2], SIZE)[10:])
    assert not has_room_for_all(local)
    del view
    eventually(lambda: has_room_for_all(local), "the pin to end with its last view")


def test_a_closed_hit_and_a_failed_reservation_keep_nothing(local, keys):
    put_chain(local, keys, SIZE)
    with local.lookup(keys) as hit:
        entry = hit[0]
        entry.numpy()
    with pytest.raises(boltmem.ClosedError, match="hit is closed"):
        entry.numpy()
    with pytest.raises(IndexError) as kept_traceback, local.reserve(keys[0], SIZE, snapshot=True) as failed:
        failed.numpy()[SIZE] = 1
    eventually(lambda: has_room_for_all(local), "the pins to end")
    assert kept_traceback.tb


@linux_only
def test_a_forked_childs_view_outlives_its_parents_pin(here, local, keys):
    put_chain(local, keys, SIZE)
    code = """
view = cache.lookup(keys)[1].numpy()
before = view.tobytes()
if os.fork():
    os._exit(0)
try:
    cache.lookup(keys)
except boltmem.ForkedError:
    print("forked")
sys.stdin.readline()
print(view.tobytes() == before)
"""
    with worker(here, IN_A_WORKER + code) as parent:
        assert next_line(parent) == "forked"
        parent.wait(60)
        local.clear()
        churn(local)
        parent.stdin.write(b"\n")
        assert next_line(parent) == "True"


def test_a_worker_that_is_killed_in_the_middle_of_a_write_leaves_nothing(here, local, keys):
    code = """
with cache.reserve(keys[0], 1 << 20) as entry:
    entry.numpy()[:1000] = 1
    print(entry.wanted)
    sys.stdin.readline()
"""
    with worker(here, IN_A_WORKER + code) as writer:
        assert next_line(writer) == "True"
        assert not has_room_for_all(local)
        writer.kill()
    assert sources(local, keys) == []
    assert here.get("/cache")["entries"] == 0
    eventually(lambda: has_room_for_all(local), "the dead worker's memory to be free")
    assert put_chain(local, keys[:1], SIZE) == [True]
    assert sources(local, keys) == ["memory"]


def test_two_processes_that_put_one_key_at_once_both_succeed(here, local, keys):
    code = """
with cache.reserve(keys[0], 1 << 20) as entry:
    entry.numpy()[:] = os.getpid() % 255 + 1
    print("filled")
    sys.stdin.readline()
print(entry.stored)
"""
    with worker(here, IN_A_WORKER + code) as first, worker(here, IN_A_WORKER + code) as second:
        writers = first, second
        assert [next_line(each) for each in writers] == ["filled"] * 2
        for each in writers:
            each.stdin.write(b"\n")
        assert [next_line(each) for each in writers] == ["True"] * 2
    with local.lookup(keys) as (entry,):
        assert set(np.unique(entry.numpy())) in [{each.pid % 255 + 1} for each in writers]
    assert here.get("/cache")["entries"] == 1


def test_threads_share_a_cache(cache):
    def put_and_find(number):
        keys = cache.keys([number % 8] * 2 + [number] * 14)
        return put_chain(cache, keys, SIZE), sources(cache, keys)

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(put_and_find, range(48))) == [([True] * 8, ["memory"] * 8)] * 48


def test_a_peers_entries_are_fetched_once_and_then_are_here(cache, there, keys):
    with cache_of(there) as theirs:
        put_chain(theirs, keys, SIZE)
        assert theirs.put(keys[1], b"state", snapshot=True)
        put_chain(cache, keys[:1], SIZE)
        assert sources(cache, keys) == ["memory", "there", "there", "there"]
        assert sources(cache, keys) == ["memory"] * 4
        with cache.lookup_snapshot(keys) as hit:
            assert (hit.chunks, hit[0].source, bytes(hit[0].memoryview())) == (2, "there", b"state")


def test_a_frozen_peer_is_a_shorter_hit(here, there, local, keys):
    with cache_of(there) as theirs:
        put_chain(theirs, keys, SIZE)
        put_chain(local, keys[:1], SIZE)
        with stopped(there):
            assert sources(local, keys) == ["memory"]
        eventually(lambda: len(sources(local, keys)) == 4, "the peer to answer again")


def test_a_clear_removes_one_identity_here_or_everywhere(here, there, cache, keys):
    with cache_of(there) as theirs, boltmem.connect(here.url) as broker:
        other = broker.prefix_cache({"model": "other"}, 2)
        other_keys = other.keys(range(2))
        for each, its_keys in ((cache, keys), (theirs, keys), (other, other_keys)):
            put_chain(each, its_keys, SIZE)
        listed = {each["identity"]: each["entries"] for each in here.get("/cache")["identities"]}
        assert listed == {cache.identity: 4, other.identity: 1}
        assert cache.clear()["entries"] == 4
        assert sources(cache, keys) == ["there"] * 4
        assert cache.clear(everywhere=True)["unanswered"] == []
        assert (sources(cache, keys), sources(other, other_keys)) == ([], ["memory"])
        other.clear()


def test_a_hit_counts_the_tokens_that_it_saved(here, cache, keys):
    put_chain(cache, keys[:3], SIZE)
    before = here.get("/cache")["tokensSaved"]
    cache.lookup(keys).close()
    cache.lookup(keys, count_tokens=False).close()
    assert here.get("/cache")["tokensSaved"] - before == 6


KEY = os.urandom(32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cache: cache.lookup([KEY[:31], KEY + b"0"]), "32 bytes each"),
        (lambda cache: cache.lookup([KEY.hex()]), "32 bytes each"),
        (lambda cache: cache.lookup_snapshot(KEY), "a list of keys"),
        (lambda cache: cache.lookup([KEY] * 16_385), "16384 keys at most"),
        (lambda cache: cache.lookup([KEY], timeout=-1), "0 or more"),
        (lambda cache: cache.lookup([KEY], timeout=601), "at most 600"),
        (lambda cache: cache.keys([1, 2], salt="text"), "salt must be bytes"),
        (lambda cache: cache.put(KEY[1:], b"x"), "key must be 32 bytes"),
        (lambda cache: cache.put(KEY, b"x", parent=b""), "parent must be 32 bytes"),
        (lambda cache: cache.put(KEY, b"x", parent=KEY), "its own parent"),
        (lambda cache: cache.put(KEY, b"x", parent=bytes(32), snapshot=True), "snapshot has no parent"),
        (lambda cache: cache.put(KEY, b""), "at least 1 byte"),
        (lambda cache: cache.put(KEY, "text"), "a buffer or an array, not str"),
        (lambda cache: cache.reserve(KEY, 1.5).__enter__(), "size must be a whole number"),
    ],
)
def test_bad_arguments_raise(local, call, message):
    with pytest.raises(boltmem.ApiError, match=message):
        call(local)


def test_a_closed_brokers_cache_raises(here, keys):
    with boltmem.connect(here.url) as broker:
        cache = broker.prefix_cache(IDENTITY)
    for call in (lambda: cache.lookup(keys), lambda: cache.put(keys[0], b"x"), cache.clear):
        with pytest.raises(boltmem.ClosedError):
            call()
