"""Restarts lose nothing that is on disk, and whatever happens to the cache, every request gets the right answer."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from brokers import BrokerProcess, eventually, peer_of
from cache_models import CHUNK, text
from serving import OURS, Server
from support import MIB, linux_only, stopped

_SETTINGS = {"boltmem.capacity": "256MB", "boltmem.rdma.enabled": "false"}
KINDS = ["plain", "sliding", "recurrent"]


def with_disk(folder):
    return _SETTINGS | {"boltmem.cache.disk": "64MB", "boltmem.data-dir": folder}


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def node(data_dir):
    with BrokerProcess("desk", with_disk(data_dir)) as broker:
        yield broker


def serve(node, folder_of):
    """With no cache in the process, every hit is the broker's."""
    return Server(OURS, node, "--model", folder_of("plain"), "--prompt-cache-size", 0)


@pytest.fixture(scope="module")
def server(node, folder_of):
    with serve(node, folder_of) as running:
        yield running.ready()


@pytest.fixture
def new_prompt(cold, folder_of):
    """Gives a prompt of two chunks and a little, and its right answer."""

    def make(kind="plain"):
        prompt = text(2 * CHUNK + 9)
        return prompt, cold.ask(prompt, folder_of(kind))

    return make


@contextlib.contextmanager
def writing(node, count):
    before = node.get("/cache")["diskEntries"]
    yield
    eventually(lambda: node.get("/cache")["diskEntries"] >= before + count, "the entries to reach the disk")


@pytest.mark.filterwarnings("ignore:deprecated")  # The client says so of plain completions.
def test_an_answer_streams_through_a_restart_and_its_prompt_is_kept(folder_of, cold, new_prompt):
    prompt, expected = new_prompt()
    request = {"model": "default_model", "prompt": prompt, "temperature": 0, "max_tokens": 1000}
    whole = cold.ready().client.completions.create(**request | {"model": str(folder_of("plain"))}).choices[0].text
    settings = _SETTINGS | {"boltmem.restart.keep-regions": "true"}
    with BrokerProcess("desk", settings) as node, serve(node, folder_of) as server:
        stream = server.ready().client.completions.create(**request, stream=True)
        pieces = [next(stream).choices[0].text]
        eventually(lambda: node.get("/cache")["entries"] >= 2, "the prompt to be stored")
        node.restart()
        pieces += [chunk.choices[0].text for chunk in stream]
        assert "".join(pieces) == whole
        assert server.ask(prompt) == expected.resumed_at(2 * CHUNK)
        eventually(lambda: node.get("/node")["restart"]["awaitedPids"] == [], "the server to come back")
        assert {hold["pid"] for hold in node.get("/holds")["holds"]} <= {server.process.pid}
        assert [model["state"] for model in node.get("/models")["models"]] == ["whole"]
        assert "Traceback" not in server.log()


def test_prompts_outlive_the_server_and_then_the_broker(node, folder_of, new_prompt):
    cases = {kind: new_prompt(kind) for kind in KINDS}

    def check(cached):
        with serve(node, folder_of) as fresh:
            for kind, (prompt, expected) in cases.items():
                assert fresh.ask(prompt, folder_of(kind)) == expected.resumed_at(cached)

    with writing(node, 6):  # Two chunks; two chunks and a snapshot; a snapshot.
        check(0)
    check(2 * CHUNK)
    node.restart()
    check(2 * CHUNK)
    assert node.get("/cache")["hits"]["disk"] == 6


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x40
    path.write_bytes(content)


def test_a_killed_broker_and_damaged_files_are_only_shorter_hits(node, data_dir, server, new_prompt):
    cases = []
    for damage, cached in ((truncate, CHUNK), (flip, CHUNK), (lambda path: None, 2 * CHUNK)):
        prompt, expected = new_prompt()
        with writing(node, 1):
            server.ask(prompt[: CHUNK + 1])
        before = set(data_dir.rglob("*.entry"))
        with writing(node, 1):
            assert server.ask(prompt) == expected.resumed_at(CHUNK)
        (second_chunk,) = set(data_dir.rglob("*.entry")) - before
        cases.append((prompt, expected, cached, damage, second_chunk))

    node.process.kill()
    node.process.wait(60)
    for prompt, expected, _, damage, path in cases:
        assert server.ask(prompt) == expected.resumed_at(0)
        damage(path)

    node.restart()
    for prompt, expected, cached, *_ in cases:
        assert server.ask(prompt) == expected.resumed_at(cached)
        assert server.ask(prompt) == expected.resumed_at(2 * CHUNK)


@linux_only
def test_a_full_disk_and_a_frozen_peer_are_only_shorter_hits(node, server, folder_of, new_prompt, tmp_path):
    # The broker gets a small file system in a mount namespace of its own.
    mount = f'mount -t tmpfs -o size=1m none {tmp_path} && exec "$@"'
    confined = f"set -- unshare --map-root-user --mount sh -c '{mount}' sh \"$@\""
    with peer_of(node, "full", with_disk(tmp_path), prelude=confined) as full, serve(full, folder_of) as other:
        with pytest.raises(OSError, match="No space left"):
            Path(f"/proc/{full.process.pid}/root{tmp_path}/filler").write_bytes(bytes(2 * MIB))
        prompt, expected = new_prompt()
        assert other.ask(prompt) == expected.resumed_at(0)
        eventually(lambda: full.get("/cache")["diskWrites"].get("failed"), "a write to fail")
        assert other.ask(prompt) == expected.resumed_at(2 * CHUNK)
        assert server.ask(prompt) == expected.resumed_at(2 * CHUNK)

        prompt, expected = new_prompt()
        assert other.ask(prompt) == expected.resumed_at(0)
        with stopped(full):
            assert server.ask(prompt) == expected.resumed_at(0)
        assert node.get("/cache")["misses"]["peer_silent"] > 0


def test_a_frozen_broker_holds_up_only_the_request_that_asks_it(node, server, new_prompt):
    prompt, expected = new_prompt()
    with ThreadPoolExecutor() as pool, stopped(node):
        waiting = pool.submit(server.ask, prompt)
        for _ in range(3):
            assert server.ask("Too short to look up.").cached == 0
        assert not waiting.done()
        assert waiting.result() == expected.resumed_at(0)
