"""The calls on regions and on the node."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import numpy as np
import pytest

import boltmem
from brokers import REPOSITORY, eventually
from support import MIB, await_release, is_held, names


@pytest.fixture(params=["broker", "remote"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_region_is_described_as_it_was_made(either):
    made = either.create(shape=np.array([3, 5]), dtype=np.float16, name="a:b", labels={"k": "v"}, ttl_seconds=600)
    for region in (made, either.open("a:b"), either.get(made.id)):
        assert (region.id, region.name, region.node, region.size) == (made.id, "a:b", "alpha", 30)
        assert (region.shape, region.dtype, region.labels) == ((3, 5), "float16", {"k": "v"})
        assert (region.sealed, region.signal_value, region.failure) == (False, 0, None)
        assert region.expires_at > datetime.now(timezone.utc)
        assert "verbs" in region.unavailable or region.registrations["verbs"]


def test_sizes_are_numbers_or_text(either):
    assert [either.create(size).size for size in (7, np.int64(9), "1.5MiB")] == [7, 9, 3 * MIB // 2]


def test_signal_seal_renew_and_fail(either):
    region = either.create(16)
    assert region.signal(5).signal_value == 5
    assert region.expires_at is None
    assert region.renew(100).expires_at is not None
    assert region.seal().sealed
    with pytest.raises(boltmem.RegionSealedError):
        region.write(b"x")
    assert region.fail("the GPU fell over").failure == "the GPU fell over"
    with pytest.raises(boltmem.RegionFailedError, match="fell over"):
        either.open(region.id)


def test_a_failure_reason_stays_text_in_a_traceback(either):
    region = either.create(16).fail("Zoë\x1b[2J\nforged")
    assert region.failure == "Zoë\x1b[2J\nforged"
    with pytest.raises(boltmem.RegionFailedError) as raised:
        either.open(region.id)
    assert str(raised.value).endswith("Zoë\\u001b[2J\\u000aforged")


def test_listing_follows_pages_and_filters_by_label(broker):
    for index in range(7):
        broker.create(1, name=f"n{index}", labels={"odd": str(index % 2), "text": "a,b=c &d"})
    assert [region.name for region in broker.regions(page_size=2)] == [f"n{index}" for index in range(7)]
    chosen = broker.regions({"odd": "1", "text": "a,b=c &d"}, page_size=2)
    assert [region.name for region in chosen] == ["n1", "n3", "n5"]


def test_get_takes_its_hold_at_the_first_view(broker, remote):
    remote.create(4, name="lazy").write(b"abcd")
    region = broker.get("lazy")
    assert not is_held(broker, region.id)
    assert bytes(region.memoryview()) == b"abcd"
    assert is_held(broker, region.id)
    region.close()
    await_release(broker, region.id)


def test_only_kept_regions_outlive_their_connection(alpha, broker):
    with boltmem.connect(alpha.url) as maker:
        maker.create(1, name="passing")
        maker.create(1, name="kept").keep()
    assert names(broker) == ["kept"]


def test_open_waits_for_the_region_its_signal_and_its_seal(either, broker):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(either.open, "later", signal=2, sealed=True, timeout=float("inf"))
        region = broker.create(1, name="later").signal(1)
        try:
            with pytest.raises(boltmem.ConditionNotMetError):
                either.open("later", signal=2, timeout=0.05)
            region.signal(2)
            with pytest.raises(boltmem.ConditionNotMetError):
                either.open("later", sealed=True)
            assert not waiting.done()
        finally:
            region.signal(2).seal()
        opened = waiting.result(60)
    assert (opened.id, opened.signal_value, opened.sealed) == (region.id, 2, True)


def test_a_wait_longer_than_one_poll_goes_on(broker, monkeypatch):
    monkeypatch.setattr("boltmem._common.deadline._MAX_POLL_SECONDS", 0.01)
    region = broker.create(1)
    with pytest.raises(boltmem.ConditionNotMetError):
        region.wait(signal=1, timeout=0.1)
    with pytest.raises(boltmem.RegionNotFoundError):
        broker.open("r_never_1", timeout=float("inf"))
    assert region.signal(1).wait(signal=1).signal_value == 1


def test_refusals_have_their_own_types(either):
    either.create(1, name="taken")
    with pytest.raises(boltmem.NameTakenError, match="taken") as caught:
        either.create(1, name="taken")
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), restored.code, restored.status) == (boltmem.NameTakenError, "name_taken", 409)
    with pytest.raises(boltmem.NoRoomError):
        either.create("1TiB")
    with pytest.raises(boltmem.RegionNotFoundError):
        either.open("missing", timeout=0.01)
    with pytest.raises(boltmem.LimitExceededError):
        either.create(1, labels={"long": "x" * 2000})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda broker: broker.create(), "size"),
        (lambda broker: broker.create(0), "at least 1"),
        (lambda broker: broker.create(float("nan")), "JSON"),
        (lambda broker: broker.create(shape=(2, 1.5), dtype="int8"), "1.5"),
        (lambda broker: broker.create(8, dtype=">f4"), "Unknown dtype"),
        (lambda broker: broker.create(8, dtype="float17"), "float17"),
        (lambda broker: broker.create(8, name="a b"), "valid name"),
        (lambda broker: broker.create(8, labels={"k": object()}), "object"),
        (lambda broker: broker.open(7), "Expected a Region"),
        (lambda broker: broker.open("x", timeout=-1), "timeout"),
        (lambda broker: broker.delete("../node"), "not an id or a name"),
    ],
)
def test_bad_input_names_its_cause(broker, call, cause):
    with pytest.raises(boltmem.InvalidRequestError, match=cause):
        call(broker)
    assert names(broker) == []


def test_an_oversized_request_leaves_the_connection_alone(broker):
    region = broker.create(1)
    with pytest.raises(boltmem.LimitExceededError):
        broker.create(1, labels={"long": "x" * 2 * MIB})
    assert region.refresh().size == 1


def test_every_code_of_the_broker_has_a_class():
    source = (REPOSITORY / "src/main/java/dev/boltmem/common/Code.java").read_text()
    codes = {name.lower(): int(status) for name, status in re.findall(r"^ +([A-Z_]+)\((\d+)\)", source, re.MULTILINE)}
    exported = [getattr(boltmem, name) for name in boltmem.__all__]
    assert {kind.code: kind.status for kind in exported if getattr(kind, "status", 0)} == codes


def test_a_code_from_a_newer_broker_is_kept():
    error = boltmem.errors.from_problem({"code": "new_thing", "status": 418, "detail": "Tea."})
    assert (type(error), error.code, error.status, error.detail) == (boltmem.ApiError, "new_thing", 418, "Tea.")


def test_closed_objects_say_so(alpha, broker):
    region = broker.create(1)
    region.close()
    with pytest.raises(boltmem.ClosedError, match="Open it again"):
        region.numpy()
    region.delete()
    assert names(broker) == []
    broker.close()
    with pytest.raises(boltmem.ClosedError, match=alpha.url):
        broker.node()


def test_an_expired_region_keeps_its_view(broker):
    view = broker.create(4, name="brief", ttl_seconds=1).numpy()
    view[:] = 3
    eventually(lambda: names(broker) == [], "the region to expire")
    broker.create(4)
    assert view.tolist() == [3] * 4


def test_the_node_reports_on_itself(alpha, broker, beta):
    assert broker.node()["node"] == "alpha"
    assert [(peer["node"], peer["state"]) for peer in broker.peers()] == [("beta", "up")]
    assert broker.devices().keys() == alpha.get("/devices").keys()
    assert broker.health()["status"] == "UP"
    assert "\nboltmem_" in broker.metrics()
