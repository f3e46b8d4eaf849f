"""The main job, from end to end, with separate processes."""

import hashlib
import subprocess

import numpy as np
import pytest

import boltmem
from brokers import eventually
from support import GIB, MIB, names, next_line, run_worker, worker


@pytest.mark.long
def test_a_gibibyte_pushed_by_one_process_is_read_by_another_on_the_peer(alpha, beta, broker, peer):
    sent = run_worker(
        alpha,
        """
        import hashlib
        with boltmem.connect() as broker:
            region = broker.create(shape=(1024, 1 << 17), dtype="uint64", name="gibibyte")
            random = np.random.SFC64()
            for row in region.numpy():
                row[:] = random.random_raw(row.size)
            transfer = broker.push(region, "beta", seal=True).wait()
            print(transfer.bytes_done, hashlib.sha256(region.numpy()).hexdigest())
        """,
    )
    received = run_worker(
        beta,
        """
        import hashlib
        array = boltmem.connect().open("gibibyte", sealed=True, timeout=60).numpy()
        assert array.shape == (1024, 1 << 17) and array[-1].any()
        print(array.nbytes, hashlib.sha256(array).hexdigest())
        """,
    )
    assert received == sent
    assert sent.startswith(f"{GIB} ")


@pytest.mark.parametrize("upload", [["-T", "{}"], ["-X", "PUT", "--data-binary", "@{}"]], ids=["T", "data-binary"])
def test_curl_puts_a_file_in_and_gets_it_back_whole(alpha, broker, tmp_path, upload):
    def curl(*arguments):
        command = ["curl", "-q", "--silent", "--show-error", "--fail", "--noproxy", "*", *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout

    content = b"a=b&c=%zz\r\n\0" + np.random.default_rng(1).bytes(5 * MIB + 123)
    file = tmp_path / "file.bin"
    file.write_bytes(content)
    curl("-d", f'{{"name": "file", "size": {len(content)}}}', f"{alpha.url}/regions")
    curl(*(word.format(file) for word in upload), f"{alpha.url}/regions/file/data")
    digest = hashlib.sha256(content).digest()
    assert hashlib.sha256(curl(f"{alpha.url}/regions/file/data")).digest() == digest
    assert hashlib.sha256(broker.open("file").memoryview()).digest() == digest


def test_a_killed_worker_gives_its_regions_back(small, small_broker):
    code = f"""
        broker = boltmem.connect(token={small.settings["boltmem.token"]!r})
        views = [broker.create("3MiB", name=name).numpy() for name in ("first", "second")]
        broker.create("1MiB", name="kept").keep()
        print("made")
        sys.stdin.read()
    """
    with worker(small, code) as process:
        assert next_line(process) == "made"
        assert small_broker.node()["usedBytes"] == 7 * MIB
        assert process.pid in {hold["pid"] for hold in small_broker.holds()}
        process.kill()
        eventually(lambda: small_broker.node()["usedBytes"] == MIB, "the memory to come back")
    assert names(small_broker) == ["kept"]
    assert small_broker.holds() == []


def test_a_deleted_region_is_not_reused_until_its_view_has_gone(small_broker):
    region = small_broker.create("8MiB", name="all")
    piece = region.numpy()[100:200]
    piece[:] = 7
    region.delete()
    assert names(small_broker) == []
    with pytest.raises(boltmem.NoRoomError):
        small_broker.create(1)
    assert (piece == 7).all()
    del piece
    successor = small_broker.create("8MiB")
    assert successor.info["handle"] == region.info["handle"]
    assert not successor.numpy().any()


@pytest.mark.long
def test_five_gibibytes_are_addressed_correctly_past_two_and_four(broker, peer):
    span = 2 * MIB
    starts = [0, 2 * GIB - MIB - 3, 3 * GIB + 5, 4 * GIB - MIB + 1, 5 * GIB - span]
    random = np.random.default_rng(2)
    region = broker.create("5GiB", name="huge")
    whole = region.numpy()
    assert whole.shape == (5 * GIB,)

    for start in starts:
        by_view, by_http = random.bytes(span), random.bytes(span)
        region.memoryview(offset=start, shape=span)[:] = by_view
        assert region.read(start, span) == by_view
        region.write(by_http, start)
        assert whole[start : start + span].tobytes() == by_http

    moves = list(zip(starts, reversed(starts), strict=True))
    broker.push(region, "beta", segments=[(source, target, span) for source, target in moves]).wait()
    arrived = peer.open("huge").numpy()
    for source, target in moves:
        assert np.array_equal(arrived[target : target + span], whole[source : source + span])

    # An offset cut to 31 or 32 bits would have put bytes somewhere else.
    for array in (whole, arrived):
        for start in starts:
            array[start : start + span] = 0
        assert array.view(np.uint64).max() == 0
