"""Pushes, pulls and local copies."""

import http.client
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boltmem
from brokers import eventually
from support import MIB, names, stopped


def filled(broker, size, name=None):
    region = broker.create(size, name=name)
    region.memoryview()[:] = np.random.default_rng(size).bytes(size)
    return region


def test_push_makes_signals_and_seals_the_destination(broker, peer):
    region = broker.create(shape=(4, 8), dtype="float32", name="kv")
    region.numpy()[:] = np.arange(8)
    transfer = broker.push(
        region, "beta", signal=3, seal=True, ttl_seconds=600, transport="tcp", timeout_ms=60_000
    ).wait()
    arrived = peer.open("kv", signal=3, sealed=True)
    assert np.array_equal(arrived.numpy(), region.numpy())
    assert arrived.expires_at is not None
    assert (transfer.state, transfer.transport, transfer.error, transfer.done()) == ("succeeded", "tcp", None, True)
    assert (transfer.bytes, transfer.bytes_done, transfer.destination_id) == (128, 128, arrived.id)
    assert broker.transfer(transfer.id).state == "succeeded"
    assert transfer.id in [listed.id for listed in broker.transfers()]


def test_pull_and_copy(broker, peer):
    source = filled(peer, MIB + 1, "far")
    broker.pull("far", "beta").wait()
    assert broker.copy("far", "near").wait().transport == "local"
    assert broker.open("near").read() == source.read()


def test_a_peers_region_can_be_read_and_deleted_but_not_viewed(broker, peer):
    peer.create(3, name="far")
    region = broker.get("far", node="beta")
    assert (region.node, region.refresh().size) == ("beta", 3)
    with pytest.raises(boltmem.NotLocalError, match="on node beta"):
        region.numpy()
    region.delete()
    assert names(peer) == []


def test_follow_fails_the_destination_when_the_source_goes(broker, peer):
    region = broker.create(8, name="followed")
    broker.push(region, "beta", follow=True).wait()
    region.delete()
    with pytest.raises(boltmem.RegionFailedError):
        peer.open("followed", sealed=True, timeout=60)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist], ids=["array", "lists"])
def test_many_segments(broker, peer, form):
    count, length = 120_000, 16
    region = filled(broker, count * length, "blocks")
    order = np.random.default_rng(3).permutation(count)
    segments = np.stack([order * length, np.arange(count) * length, np.full(count, length)], axis=1)
    broker.push(region, "beta", segments=form(segments)).wait()
    assert np.array_equal(peer.open("blocks").numpy(shape=(count, -1)), region.numpy(shape=(count, -1))[order])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"segments": []}, "empty"),
        ({"segments": [(0, 0, 1), (0, 1)]}, r"\(0, 1\)"),
        ({"segments": [(0, 0, 1.5)]}, "float"),
        ({"segments": (0, 0, 1)}, "three whole numbers"),
        ({"segments": np.ones((2, 3))}, "float64"),
        ({"sael": True}, "sael"),
        ({"transport": "pigeon"}, "pigeon"),
    ],
)
def test_a_bad_transfer_is_refused(broker, peer, options, cause):
    with pytest.raises(boltmem.InvalidRequestError, match=cause):
        broker.push(broker.create(8, name="source"), "beta", **options)
    assert names(peer) == []


def test_an_unnamed_source_makes_an_unnamed_destination_or_fills_a_given_one(broker, peer):
    region = filled(broker, 8)
    made = peer.open(broker.push(region, "beta").wait().destination_id)
    assert (made.name, made.read()) == (None, region.read())
    target = peer.create(8)
    broker.push(region, "beta", target).wait()
    assert target.read() == region.read()


def test_failures_have_their_own_types(broker, peer):
    region = broker.create(8, name="source")
    with pytest.raises(boltmem.PeerNotFoundError):
        broker.push(region, "nobody").wait()
    with pytest.raises(boltmem.RegionNotFoundError):
        broker.push(region, "beta", create=False).wait()
    peer.create(8, name="source").seal()
    with pytest.raises(boltmem.RegionSealedError):
        broker.push(region, "beta").wait()
    with pytest.raises(boltmem.TransferNotFoundError):
        broker.transfer("t_never_1")


def test_a_wait_can_run_out_and_the_transfer_be_cancelled(alpha, broker, beta, peer):
    region = broker.create("256MiB", name="stuck")
    with ThreadPoolExecutor() as pool, boltmem.connect(alpha.url, timeout=1) as impatient, stopped(beta):
        pool.submit(broker.push, region, "beta")
        (transfer,) = eventually(lambda: [t for t in broker.transfers(1) if t.state == "running"], "the transfer")
        with pytest.raises(boltmem.DeadlineError, match="still running"):
            transfer.wait(0.05)
        assert not transfer.done()
        # The broker confirms only once the peer has, but the peer finds the cancel right behind the start.
        with pytest.raises(boltmem.DeadlineError):
            impatient.transfer(transfer.id).cancel()
    with pytest.raises(boltmem.TransferCancelledError) as caught:
        transfer.wait(60)
    assert (transfer.state, caught.value.transfer["id"]) == ("cancelled", transfer.id)


@pytest.fixture
def requests(monkeypatch):
    """The socket of each HTTP request."""
    sockets = []
    request = http.client.HTTPConnection.request

    def counted(connection, *arguments):
        sockets.append(connection.sock)
        request(connection, *arguments)

    monkeypatch.setattr(http.client.HTTPConnection, "request", counted)
    return sockets


def test_waiting_takes_few_requests_on_one_connection(remote, peer, requests):
    region = remote.create(8 * MIB, name="counted")
    requests.clear()
    remote.push(region, "beta", wait=60).wait().wait()
    assert len(requests) == 1
    remote.push(region, "beta").wait().wait()
    assert len(requests) <= 3
    assert len(set(requests)) == 1


def test_a_local_worker_starts_transfers_without_http_also_under_a_token(small_broker, requests):
    region = filled(small_broker, 8, "source")
    requests.clear()
    with pytest.raises(boltmem.OutOfRangeError):
        small_broker.copy(region, "copy", segments=[(0, 0, 9)])
    transfer = small_broker.copy(region, "copy")
    assert requests == []
    assert small_broker.open(transfer.wait().destination_id).read() == region.read()


def test_threads_that_start_transfers_at_once_each_get_their_own(broker, peer):
    sources = [filled(broker, 1000 + number, f"part-{number}") for number in range(64)]
    with ThreadPoolExecutor(8) as pool:
        transfers = list(pool.map(lambda source: broker.push(source, "beta", wait=60).wait(), sources))
    for source, transfer in zip(sources, transfers, strict=True):
        assert peer.open(transfer.destination_id).read() == source.read()


def test_a_late_reply_is_not_taken_for_the_next_transfers(alpha, broker):
    small, large = filled(broker, 1, "small"), filled(broker, 2, "large")
    with boltmem.connect(alpha.url, timeout=2) as impatient:
        impatient.copy(small.id, "first").wait()
        with stopped(alpha), pytest.raises(boltmem.DeadlineError):
            impatient.copy(small.id, "second")
        assert impatient.copy(large.id, "third").wait().bytes == 2
    broker.open("second", timeout=60)
