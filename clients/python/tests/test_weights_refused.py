"""Loads that fail say why, and leave nothing behind."""

import json
import os

import numpy as np
import pytest

import boltmem
from brokers import eventually
from checkpoints import INDEX, entry, raw_file, save, save_sharded, write_index
from support import MIB, names

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4976698672\n"
ONE = json.dumps(entry(0, 1)).encode()


@pytest.fixture
def refused(broker, monkeypatch):
    """Checks that a load is refused before it takes any memory."""
    monkeypatch.setattr(boltmem.Broker, "create", lambda *_, **__: pytest.fail("it made a region"))

    def check(path, cause, error=boltmem.InvalidWeightsError, name="m"):
        with pytest.raises(error, match=cause):
            broker.load_safetensors(path, name=name)

    return check


BAD_FILES = {
    "Git LFS pointer": LFS_POINTER,
    "GGUF file": b"GGUF\x03\0\0\0" + bytes(100),
    "zip archive": b"PK\x03\x04\0\0\x08\x08" + bytes(100),
    "not a safetensors file": b"<!DOCTYPE html><html>",
    "at most 100000000": (100_000_001).to_bytes(8, "little") + b"{}",
    "not JSON": raw_file(b'{"a":'),
    "NaN is not JSON": raw_file(b'{"a":NaN}'),
    "not UTF-8": raw_file(b'{"\xff":%b}' % ONE, b"x"),
    "surrogate": raw_file(b'{"\\ud800":%b}' % ONE, b"x"),
    "nested too deeply": raw_file(b'{"a":' + b"[" * 200_000),
    "'a' appears twice": raw_file(b'{"a":%b,"a":%b}' % (ONE, ONE), b"x"),
    "text to text": raw_file({"__metadata__": {"step": 1}}),
    "needs dtype, shape and data_offsets": raw_file({"a": {"dtype": "U8"}}),
    "unknown dtype 'F128'": raw_file({"a": entry(0, 16, "F128", [1])}, bytes(16)),
    r"not \[-1, -1\]": raw_file({"a": entry(0, 1, shape=[-1, -1])}, b"x"),
    r"not \[True\]": raw_file({"a": entry(0, 1, shape=[True])}, b"x"),
    r"not \[0, 1.0\]": raw_file({"a": entry(0, 1.0, shape=[1])}, b"x"),
    r"a start and an end, not \[1, 0\]": raw_file({"a": entry(1, 0, shape=[1])}, b"x"),
    "33 dimensions": raw_file({"a": entry(0, 1, shape=[1] * 33)}, b"x"),
    "too large": raw_file({"a": entry(0, 0, shape=[0, 1 << 32, 1 << 32])}),
    "whole bytes": raw_file({"a": entry(0, 2, "F4", [3])}, b"xx"),
    "has 4 bytes, but .* takes 8": raw_file({"a": entry(0, 4, "F32", [2])}, bytes(4)),
    "'a' and 'b' overlap": raw_file({"a": entry(0, 4), "b": entry(3, 5)}, bytes(5)),
    "2 bytes before tensor 'b'": raw_file({"a": entry(0, 1), "b": entry(3, 5)}, bytes(5)),
    "1 bytes after its last": raw_file({"a": entry(0, 1)}, b"xx"),
    "truncated": raw_file({"a": entry(0, 1 << 50)}, b"x"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file(refused, tmp_path_factory, cause):
    path = tmp_path_factory.mktemp("bad") / "model.safetensors"
    path.write_bytes(BAD_FILES[cause])
    refused(path, cause)


def test_a_file_cut_at_any_byte(refused, tmp_path):
    path = save(tmp_path / "model.safetensors", {"a": np.ones(3), "b": np.ones(2, "int8")})
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        refused(path, f"model.safetensors is truncated: it has {size} bytes")


def test_a_path_that_is_no_model(refused, tmp_path):
    refused(tmp_path / "absent", "No such file")
    refused(tmp_path, "0 .safetensors files")
    os.mkfifo(tmp_path / "pipe.safetensors")
    refused(tmp_path, "not a regular file")
    (tmp_path / "link.safetensors").symlink_to("blob")
    refused(tmp_path / "link.safetensors", "a link to blob")
    refused(tmp_path, "2 .safetensors files")
    for path in (None, "", "a\0"):
        refused(path, "Expected the path", boltmem.InvalidRequestError)


@pytest.mark.parametrize("name", ["", "r_1", "a b", "a/b", None, "x" * 199])
def test_a_bad_name(refused, tmp_path, name):
    refused(save(tmp_path / "file", {}), "name", boltmem.InvalidRequestError, name)


@pytest.mark.parametrize(
    ("weight_map", "cause"),
    [
        ({}, "no weight_map"),
        ({"layers.1.q": "model-9.safetensors"}, "'model-9.safetensors', which is missing"),
        ({"absent": "model-1.safetensors"}, "'absent' in model-1.safetensors, which does not have it"),
        ({"layers.1.q": "model-2.safetensors", "layers.2.q": "model-1.safetensors"}, "does not have it"),
        ({"layers.1.q": "model-1.safetensors", "layers.1.k": "./model-1.safetensors"}, "is in both"),
        ({"layers.1.q": "../model/model-1.safetensors"}, "no file in its folder"),
        ({"layers.1.q": "FOLDER/model-1.safetensors"}, "no file in its folder"),
        ({"layers.1.q": 1}, "no file in its folder"),
    ],
)
def test_a_bad_index(refused, tmp_path, weight_map, cause):
    folder = tmp_path / "model"
    save_sharded(folder)
    write_index(folder, weight_map)
    (folder / INDEX).write_text((folder / INDEX).read_text().replace("FOLDER", str(folder)))
    refused(folder, cause)


def test_a_bad_last_shard_or_an_unreadable_index(refused, tmp_path):
    save_sharded(tmp_path)
    (tmp_path / "model-3.safetensors").write_bytes(LFS_POINTER)
    refused(tmp_path, "model-3.safetensors is a Git LFS pointer")
    (tmp_path / INDEX).write_bytes(LFS_POINTER)
    refused(tmp_path, "index.json is a Git LFS pointer")
    (tmp_path / INDEX).write_text("[]")
    refused(tmp_path, "not a JSON object")


def test_a_model_too_large_gives_its_memory_back(small, small_broker, tmp_path):
    for name in "abc":
        save(tmp_path / name, {name: np.zeros(3 * MIB, "uint8")})
    write_index(tmp_path, {name: name for name in "abc"})
    with pytest.raises(boltmem.NoRoomError):
        small_broker.load_safetensors(tmp_path, name="m")
    assert names(small_broker) == []
    eventually(lambda: small.get("/node")["usedBytes"] == 0, "the memory to be free")


def test_a_parts_name_in_other_use_is_left_alone(broker, tmp_path):
    save_sharded(tmp_path)
    broker.create(8, name="m:1")
    with pytest.raises(boltmem.NameTakenError, match="m:1"):
        broker.load_safetensors(tmp_path, name="m")
    assert names(broker) == ["m:1"]


def _fail_to_read(path, monkeypatch):
    def preadv(*_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, "preadv", preadv)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda path, _: os.truncate(path, 1000), "changed while"),
        (lambda path, _: os.utime(path, (1, 1)), "changed while"),
        (lambda path, _: path.unlink(), "No such file"),
        (_fail_to_read, "Input/output error"),
    ],
    ids=["shrinks", "is rewritten", "goes", "cannot be read"],
)
def test_a_shard_that_fails_midway(small, small_broker, tmp_path, monkeypatch, fault, cause):
    save_sharded(tmp_path)
    seal = boltmem.Region.seal

    def seal_then_fault(region):
        if seal(region).name == "m:1":
            fault(tmp_path / "model-3.safetensors", monkeypatch)

    monkeypatch.setattr(boltmem.Region, "seal", seal_then_fault)
    with pytest.raises(boltmem.InvalidWeightsError, match=cause) as caught:
        small_broker.load_safetensors(tmp_path, name="m")
    assert names(small_broker) == []
    eventually(lambda: small.get("/node")["usedBytes"] == 0, "the memory to be free while the error still lives", 20)
    assert "model-3.safetensors" in str(caught.value)


def test_an_interrupt_just_after_the_keep_undoes_it(broker, tmp_path, monkeypatch):
    save_sharded(tmp_path)
    keep = boltmem.Region.keep

    def keep_then_interrupt(manifest, *parts):
        keep(manifest, *parts)
        assert [region.info["owner"] for region in broker.regions()] == [None] * (1 + len(parts))
        raise KeyboardInterrupt

    monkeypatch.setattr(boltmem.Region, "keep", keep_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        broker.load_safetensors(tmp_path, name="m")
    assert names(broker) == []
