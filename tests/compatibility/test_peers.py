"""Released brokers and today's in one cluster."""

import os

import pytest

import boltmem
from brokers import BrokerProcess, eventually
from checkpoints import assert_same, save_sharded
from support import MIB

# Several of a relay's batches, and a ragged end.
SIZE = 9 * MIB + 77
ROUTES = {
    "today dials": ["old-1", "new-1"],
    "the release dials": ["new-1", "old-2"],
    "today relays": ["old-1", "new-1", "old-2"],
    "the release relays": ["new-1", "old-2", "new-2"],
}


@pytest.mark.parametrize("call", ["push", "pull"])
@pytest.mark.parametrize("step", [1, -1], ids=["forth", "back"])
@pytest.mark.parametrize("case", ROUTES)
def test_a_transfer(chain, case, step, call):
    route = ROUTES[case][::step]
    content = os.urandom(SIZE)
    with boltmem.connect(chain[route[0]].url) as source, boltmem.connect(chain[route[-1]].url) as destination:
        source.create(shape=(SIZE,), dtype="uint8", name="kv", labels={"k": "v"}).write(content)
        # The source's broker accepts a push, and the destination's a pull.
        if call == "push":
            transfer = source.push("kv", route[-1], signal=3, seal=True)
        else:
            transfer = destination.pull("kv", route[0], signal=3, seal=True)
        assert transfer.wait(60).route == route
        arrived = destination.open("kv", signal=3, sealed=True)
        assert (arrived.shape, arrived.dtype, arrived.labels) == ((SIZE,), "uint8", {"k": "v"})
        assert arrived.read() == content


@pytest.mark.parametrize(("here", "there"), [("old-1", "new-1"), ("new-1", "old-1")])
def test_segments_and_a_refusal(chain, here, there):
    with boltmem.connect(chain[here].url) as near, boltmem.connect(chain[there].url) as far:
        near.create(4, name="kv").write(b"abcd")
        near.push("kv", there, segments=[(0, 2, 2), (3, 0, 1)], seal=True).wait(60)
        with pytest.raises(boltmem.RegionSealedError):
            near.push("kv", there).wait(60)
        assert far.open("kv").read() == b"d\0ab"


@pytest.mark.parametrize("call", ["push", "pull"])
def test_a_label_that_the_release_counts_as_too_long(chain, call):
    labels = {"mood": "\N{GRINNING FACE}" * 1024}
    with boltmem.connect(chain["new-1"].url) as new, boltmem.connect(chain["old-1"].url) as old:
        new.create(4, name="followed").write(b"abcd")
        new.push("followed", "old-1", follow=True).wait(60)
        region = new.create(4, name="kv", labels=labels)
        with pytest.raises(boltmem.LimitExceededError, match=r'label "mood".*2048'):
            (new.push("kv", "old-1") if call == "push" else old.pull("kv", "new-1")).wait(60)
        eventually(
            lambda: [hold["kind"] for hold in new.holds() if hold["region"] == region.id] == ["worker"],
            "the transfer's hold to end",
        )
        # A followed copy would have gone with the session.
        assert old.open("followed").read() == b"abcd"
        with boltmem.connect(chain["new-2"].url) as beyond:
            beyond.pull("kv", "new-1").wait(60)
            assert beyond.get("kv").labels == labels


def test_the_release_cannot_be_asked_for_its_regions_but_relays_the_question(chain):
    with boltmem.connect(chain["new-2"].url) as far:
        far.create(4, name="kv").keep()
    assert [region["name"] for region in chain["new-1"].get("/regions?node=new-2")["regions"]] == ["kv"]
    refusal = chain["new-1"].get("/regions?node=old-1")
    assert refusal["code"] == "requirement_not_met"
    assert "old-1 runs a release that does not list its regions" in refusal["detail"]


def test_the_release_is_shown_as_not_encrypted_and_refused_where_that_is_required(chain):
    assert {peer["encrypted"] for peer in chain["new-1"].get("/peers")["peers"]} == {False}
    old = chain["old-1"]
    settings = {"boltmem.peer-encryption": "required", "boltmem.peers": f"127.0.0.1:{old.get('/node')['peerPort']}"}
    with BrokerProcess("strict", settings | {"boltmem.rdma.enabled": "false"}) as strict:
        eventually(lambda: "requires encryption" in str(strict.get("/peers")), "the reason")
        assert "requires encryption" in old.log()
        assert not old.sees("strict")


@pytest.mark.parametrize("origin", ["old-1", "new-2"])
def test_a_broadcast_reaches_all_and_a_second_one_sends_nothing(chain, origin, tmp_path):
    arrays = save_sharded(tmp_path)
    with boltmem.connect(chain[origin].url) as source:
        source.load_safetensors(tmp_path, name="m").close()
        first, second = (source.push_to_all("m").wait(60) for _ in range(2))
    assert (second.bytes_done, second.bytes_skipped) == (0, first.bytes_done)
    for server in chain.values():
        with boltmem.connect(server.url) as receiver, receiver.tensors("m") as weights:
            assert_same(weights, arrays)
