"""How long holds and mappings last, whatever threads, finalizers, interrupts and forks do."""

import gc
import itertools
import linecache
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boltmem
from boltmem._local import channel, frames
from brokers import eventually
from support import (
    MIB,
    await_release,
    extra,
    is_held,
    linux_only,
    mapped_at,
    names,
    next_line,
    run_worker,
    shared_mappings,
    stopped,
    worker,
)

SLICES = {
    "numpy": lambda region: region.numpy()[2:].reshape(2, -1).T,
    "memoryview": lambda region: region.memoryview()[2:],
    "frombuffer": lambda region: np.frombuffer(region.memoryview(), np.uint16)[1:],
    "dlpack": lambda region: np.from_dlpack(region)[2:],
    "capsule": lambda region: region.__dlpack__(),
    "torch": lambda region: extra("torch") and region.torch()[2:],
    "torch-dlpack": lambda region: extra("torch").from_dlpack(region)[2:],
}


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("kind", SLICES)
def test_a_slice_holds_its_region_for_exactly_its_own_life(broker, kind, sealed):
    region = broker.create(64)
    piece = SLICES[kind](region.seal() if sealed else region)
    region.close()
    assert is_held(broker, region.id)
    del piece
    await_release(broker, region.id)


def test_a_view_outlives_its_broker_object_and_then_the_connection_ends(small, small_broker):
    maker = boltmem.connect(small.url, token=small.settings["boltmem.token"])
    region, unviewed = maker.create("4MiB", name="viewed"), maker.create(1)
    view = region.numpy()
    view[:] = 5
    connection = maker._client.session.channel._connection
    maker.close()
    assert names(small_broker) == []
    assert not is_held(small_broker, unviewed.id)
    small_broker.create("4MiB").numpy()[:] = 6
    with pytest.raises(boltmem.NoRoomError):
        small_broker.create(1)
    assert (view == 5).all()
    del view
    assert connection.fileno() == -1
    await_release(small_broker, region.id)


def test_a_forgotten_region_drops_its_hold_but_stays(broker):
    await_release(broker, broker.create(1, name="forgotten").id)
    assert names(broker) == ["forgotten"]


def test_a_burst_of_releases_from_another_thread_all_arrive(broker):
    region = broker.create(1)
    views = [broker.open(region).numpy() for _ in range(2000)]
    region.close()
    with ThreadPoolExecutor() as pool:
        pool.submit(views.clear).result(60)
    await_release(broker, region.id)


def test_finalizers_may_run_in_the_middle_of_a_call(broker, monkeypatch):
    class Cache:
        def __init__(self):
            self.region, self.cycle = broker.create(1, name="cache"), self

        def __del__(self):
            self.region.delete()

    viewed = broker.create(1, name="viewed")
    garbage = [viewed.numpy(), Cache()]
    viewed.close()
    receive = frames.Exchange.receive

    def collect_then_receive(*arguments):
        garbage.clear()
        gc.collect()
        return receive(*arguments)

    monkeypatch.setattr(frames.Exchange, "receive", collect_then_receive)
    outer = broker.create(1, name="outer")
    await_release(broker, viewed.id)
    eventually(lambda: names(broker) == ["viewed", "outer"], "the finalizer's delete")
    assert is_held(broker, outer.id)


def test_threads_share_one_broker_object(broker):
    def churn(value):
        for _ in range(40):
            region = broker.create(20_000)
            view = region.numpy()
            assert not view.any()
            view[:] = value
            assert region.read(19_999) == bytes([value])
            region.delete()
            assert (view == value).all()
            yield region.id

    with ThreadPoolExecutor(8) as pool:
        made = {region_id for ids in pool.map(list, map(churn, range(1, 9))) for region_id in ids}
    assert len(made) == 320
    eventually(lambda: made.isdisjoint(hold["region"] for hold in broker.holds()), "every hold to end")


def test_an_interrupt_while_waiting_for_a_reply_loses_no_hold(alpha, broker):
    kept = broker.create(1, name="kept")
    timer = threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1))
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with stopped(alpha), pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            broker.create(1, name="abandoned")
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert broker.create(2, name="abandoned").size == 2
    assert is_held(broker, kept.id)


def test_an_interrupt_at_any_line_of_an_exchange_leaves_the_connection_in_step(broker):
    exchange_code = {frames.__file__, channel.__file__}
    # CPython looks for signals only at calls and loops, so none can land ahead of these statements.
    clean_up = ("try:", "return", "if taken == [True]:", "self._lock.release()", "self._busy = False")

    def interrupt_at(step):
        def trace(frame, event, _):
            nonlocal step
            if frame.f_code.co_filename not in exchange_code:
                return None
            if event == "line" and linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip() not in clean_up:
                step -= 1
                if step < 0:
                    raise KeyboardInterrupt
            return trace

        return trace

    kept = broker.create(1, name="kept")
    made = []
    gc.collect()
    for step in itertools.count():
        sys.settrace(interrupt_at(step))
        try:
            made.append(broker.create(1, name=f"step{step}", labels={"interrupted": "perhaps"}))
            break
        except KeyboardInterrupt:
            sys.settrace(None)
        finally:
            sys.settrace(None)
        assert "unlocked" in repr(broker._client.session.channel._lock)
        with ThreadPoolExecutor() as other_thread:
            assert other_thread.submit(kept.refresh).result(60).name == "kept"
    assert step > 20
    assert is_held(broker, kept.id)
    held = [hold["name"] for hold in broker.holds() if (hold["name"] or "").startswith("step")]
    assert held == [made[0].name]


def test_a_silent_broker_meets_a_deadline_and_the_connection_survives(alpha, broker):
    with boltmem.connect(alpha.url, timeout=1) as impatient:
        kept = impatient.create(1, name="kept")
        with stopped(alpha):
            with pytest.raises(boltmem.DeadlineError, match="create"):
                impatient.create(1, name="late")
            with pytest.raises(boltmem.DeadlineError):
                impatient.node()
        broker.node()
        assert is_held(impatient, kept.id)
        assert names(broker) == ["kept"]


def test_a_forked_child_neither_uses_nor_releases_what_its_parent_has(alpha, broker):
    printed = run_worker(
        alpha,
        """
        broker = boltmem.connect()
        region = broker.create(4, name="parents")
        view = region.numpy()
        if os.fork() == 0:
            for call in (broker.node, region.numpy, region.delete, lambda: broker.create(1)):
                try:
                    call()
                except boltmem.ForkedError:
                    print("refused")
            del view
            broker.close()
            boltmem.connect().open("parents").numpy()[:] = 8
            sys.exit()
        assert os.wait()[1] == 0
        region.refresh()
        print(view.tolist(), broker.get("parents").size, os.getpid() in [hold["pid"] for hold in broker.holds()])
        """,
    )
    assert printed.splitlines() == ["refused"] * 4 + ["[8, 8, 8, 8] 4 True"]


def test_a_forked_child_does_not_keep_its_dead_parents_regions(alpha, broker):
    code = """
        view = boltmem.connect().create(4, name="parents").numpy()
        if os.fork() == 0:
            print("forked")
            print(sys.stdin.readline().strip())
        else:
            os.wait()
    """
    with worker(alpha, code) as parent:
        assert next_line(parent) == "forked"
        assert names(broker) == ["parents"]
        parent.kill()
        eventually(lambda: names(broker) == [], "the parent's region to go")
        parent.stdin.write(b"still alive\n")
        assert next_line(parent) == "still alive"


def test_a_hold_names_its_script_even_after_that_has_left_it_to_a_child(small, small_broker, tmp_path):
    script = tmp_path / "serve.py"
    script.write_text(
        "import os, sys, boltmem\n"
        "view = boltmem.connect(sys.argv[1], token=sys.argv[2]).create(4).numpy()\n"
        "if os.fork() == 0:\n"
        "    sys.stdin.read()\n"
        "os._exit(0)\n"
    )
    command = [sys.executable, "-u", script, small.url, small.settings["boltmem.token"]]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ) as parent:
        assert parent.wait(60) == 0
        eventually(lambda: len(small_broker.holds()) == 1, "only the child's hold to be left")
        assert [(hold["pid"], hold["process"]) for hold in small_broker.holds()] == [(parent.pid, "serve.py")]


@pytest.mark.parametrize("ending", ["del view; region.delete(); os.wait()", "os._exit(0)"])
def test_a_forked_child_holds_the_views_that_it_inherits(small, small_broker, ending):
    code = f"""
        broker = boltmem.connect(token={small.settings["boltmem.token"]!r})
        region = broker.create("4MiB", name="parents")
        view = region.numpy()
        view[:] = 5
        if os.fork() == 0:
            print(region.id)
            sys.stdin.readline()
            print((view == 5).all())
            del view
            broker.close()
            sys.stdin.readline()
        else:
            {ending}
    """
    with worker(small, code) as family:
        region_id = next_line(family)
        eventually(lambda: names(small_broker) == [], "the parent's region to go")
        eventually(
            lambda: [hold["holder"].startswith("child of") for hold in small_broker.holds()] == [True],
            "only the child's hold to be left",
        )
        small_broker.create("4MiB").numpy()[:] = 6
        with pytest.raises(boltmem.NoRoomError):
            small_broker.create("4MiB")
        family.stdin.write(b"\n")
        assert next_line(family) == "True"
        await_release(small_broker, region_id)


def test_a_view_stays_held_after_the_broker_has_dropped_its_connection(small, small_broker):
    with boltmem.connect(small.url, token=small.settings["boltmem.token"]) as dropped:
        region = dropped.create("4MiB")
        view = region.numpy()
        view[:] = 5
        dropped._client.session.channel._connection.send(b"\xff" * 4)
        eventually(lambda: names(small_broker) == [], "the dropped worker's region to go")
        with pytest.raises(boltmem.InvalidRequestError, match="Bad frame"):
            dropped.create(1)
        with pytest.raises(boltmem.BrokerGoneError):
            dropped.create(1)
    small_broker.create("4MiB").numpy()[:] = 6
    assert (view == 5).all()
    assert is_held(small_broker, region.id)
    del view
    gc.collect()
    await_release(small_broker, region.id)


@linux_only
def test_a_slab_is_mapped_once_for_all_broker_objects(alpha, broker):
    region = broker.create(MIB)
    with boltmem.connect(alpha.url) as second:
        address = second.open(region.id).numpy().ctypes.data
        assert region.numpy().ctypes.data == address
    assert [inode for _, _, inode in shared_mappings()].count(mapped_at(address)) == 1


def test_a_slab_is_mapped_where_its_huge_pages_can_be_whole(broker):
    region = broker.create(1)
    assert (region.numpy().ctypes.data - region.info["handle"]["offset"]) % (2 * MIB) == 0


def test_a_view_needs_no_word_from_the_broker_while_nothing_has_changed(alpha):
    with boltmem.connect(alpha.url, timeout=1) as impatient:
        region = impatient.create(1)
        region.numpy()[:] = 7
        with stopped(alpha):
            assert region.numpy().tolist() == [7]


@linux_only
def test_a_retired_slab_is_unmapped(small_broker):
    halves = [small_broker.create("4MiB"), small_broker.create("4MiB")]
    inodes = {mapped_at(half.numpy().ctypes.data) for half in halves}
    for half in halves:
        half.delete()
    assert None not in inodes
    whole = small_broker.create("8MiB")
    assert whole.info["handle"]["slab"] not in {half.info["handle"]["slab"] for half in halves}
    eventually(lambda: inodes.isdisjoint(inode for _, _, inode in shared_mappings()), "the slabs to be unmapped")


def test_a_restart_is_reported_and_old_views_stay_readable(small, small_broker):
    token = small.settings["boltmem.token"]
    over_http = boltmem.connect(small.url, token=token, local=False)
    region = small_broker.create(4, name="before")
    view = region.numpy()
    view[:] = 9
    small.restart()
    for call in (lambda: small_broker.create(1), small_broker.node, region.numpy, region.seal):
        with pytest.raises(boltmem.BrokerGoneError, match="connect"):
            call()
    over_http.create(4, name="after")
    with boltmem.connect(small.url, token=token) as again:
        again.open("after").numpy()[:] = 1
        with pytest.raises(boltmem.RegionNotFoundError):
            again.open(region.id)
    assert view.tolist() == [9] * 4


def test_holds_never_lists_one_that_this_connection_has_released(small_broker):
    with small_broker.create(1) as region:
        for _ in range(300):
            small_broker.open(region).close()
            assert [hold["region"] for hold in small_broker.holds()] == [region.id]
