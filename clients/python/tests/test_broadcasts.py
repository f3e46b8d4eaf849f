"""Pushing a model to every node, and the checksums that let a push resume."""

import contextlib
import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import boltmem
from checkpoints import assert_same, save_sharded
from support import MIB, names, stopped


def total_size(broker):
    return sum(region.size for region in broker.regions())


def test_a_model_reaches_the_peer_with_progress(broker, peer, tmp_path):
    arrays = save_sharded(tmp_path)
    broker.load_safetensors(tmp_path, name="m")
    seen = []
    with ThreadPoolExecutor() as pool:
        arriving = pool.submit(peer.tensors, "m", timeout=60)
        broadcast = broker.push_to_all("m").wait(60, progress=lambda now: seen.append(now.bytes_done))
        assert_same(arriving.result(), arrays)
    size = total_size(broker)
    assert (broadcast.state, broadcast.bytes, broadcast.bytes_skipped, broadcast.error) == ("succeeded", size, 0, None)
    assert (seen, seen[-1]) == (sorted(seen), size)
    assert [(node["node"], node["from"], node["state"]) for node in broadcast.nodes] == [("beta", "alpha", "succeeded")]
    assert broker.broadcast(broadcast.id).bytes_done == size
    peer.unload("m")
    assert names(peer) == []


def test_a_second_push_sends_only_what_is_missing(broker, peer, tmp_path):
    arrays = save_sharded(tmp_path)
    broker.load_safetensors(tmp_path, name="m")
    peer.load_safetensors(tmp_path, name="m")
    first = broker.push_to_all("m", ["beta"], transport="tcp", timeout_ms=60_000, wait=60).wait(60)
    assert (first.bytes_done, first.bytes_skipped) == (0, total_size(broker))
    for name in ("m", "m:2"):
        peer.delete(name)
    present = total_size(peer)
    second = broker.push_to_all("m", "beta").wait(60)
    assert (second.bytes_done, second.bytes_skipped) == (total_size(broker) - present, present)
    assert_same(peer.tensors("m"), arrays)


def test_other_weights_under_the_name_are_an_error_and_stay(broker, peer, tmp_path):
    save_sharded(tmp_path / "ours")
    theirs = save_sharded(tmp_path / "theirs", seed=1)
    broker.load_safetensors(tmp_path / "ours", name="m")
    peer.load_safetensors(tmp_path / "theirs", name="m")
    for wait in (0, 60):
        with pytest.raises(boltmem.NameTakenError, match=r"m:\d") as caught:
            broker.push_to_all("m", wait=wait).wait(60)
        assert caught.value.broadcast["state"] == "failed"
    assert_same(peer.tensors("m"), theirs)


def test_a_bad_push_is_refused(broker, peer):
    region = broker.create(8, name="draft")
    with pytest.raises(boltmem.ConditionNotMetError, match="not sealed"):
        broker.push_to_all(region).wait(60)
    region.seal()
    with pytest.raises(boltmem.PeerNotFoundError, match="nobody"):
        broker.push_to_all(region, ["nobody"]).wait(60)
    with pytest.raises(boltmem.InvalidRequestError, match="list of node names"):
        broker.push_to_all(region, 3)
    with pytest.raises(boltmem.RegionNotFoundError):
        broker.push_to_all("absent")
    with pytest.raises(boltmem.TransferNotFoundError, match="no broadcast"):
        broker.broadcast("b_never_1")
    assert names(peer) == []


def test_a_wait_reports_progress_until_it_runs_out_and_the_push_can_be_cancelled(alpha, broker, beta, peer):
    region = broker.create(256 * MIB, name="stuck").seal()
    states = []
    with boltmem.connect(alpha.url, timeout=0.5) as impatient, stopped(beta):
        broadcast = broker.push_to_all(region)
        with pytest.raises(boltmem.DeadlineError, match=r"broadcast .* still running"):
            broadcast.wait(0.3, progress=lambda now: states.append(now.state))
        # The cancel must come before the peer wakes, though the broker may confirm it only afterwards.
        with contextlib.suppress(boltmem.DeadlineError):
            impatient.broadcast(broadcast.id).cancel()
    assert set(states) == {"running"}
    with pytest.raises(boltmem.InvalidRequestError, match="progress must be a function"):
        broadcast.wait(progress=True)
    with pytest.raises(boltmem.TransferCancelledError) as caught:
        broadcast.wait(60)
    assert (broadcast.state, caught.value.broadcast["id"]) == ("cancelled", broadcast.id)


def test_a_sealed_region_has_a_checksum(broker, peer):
    content = bytes(range(251)) * 5000
    region = broker.create(len(content), name="summed")
    region.write(content)
    with pytest.raises(boltmem.ConditionNotMetError):
        region.checksum(timeout=0)
    assert region.seal().info["checksum"] is None
    assert region.checksum() == "sha256:" + hashlib.sha256(content).hexdigest()
    broker.push(region, "beta", seal=True).wait(60)
    assert broker.get("summed", node="beta").checksum() == region.info["checksum"]


def test_the_topology_and_a_transfers_route(broker, peer):
    topology = broker.topology()
    assert sorted(topology["nodes"]) == ["alpha", "beta"]
    assert ({"alpha", "beta"}, "tcp", "up") in [
        ({link["from"], link["to"]}, link["transport"], link["state"]) for link in topology["links"]
    ]
    assert broker.push(broker.create(8, name="routed"), "beta").wait(60).route == ["alpha", "beta"]
    assert broker.pull("routed", "beta", "back").wait(60).route == ["beta", "alpha"]
