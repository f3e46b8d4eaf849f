"""Writes models for the tests: good ones with the real safetensors package, and bad ones by hand."""

import json

import numpy as np

from support import extra

INDEX = "model.safetensors.index.json"


def save(path, arrays, metadata=None):
    extra("safetensors.numpy").save_file(arrays, path, metadata)
    return path


def save_sharded(folder, seed=0):
    """Three shards, which the index lists out of order. Returns all their arrays."""
    random = np.random.default_rng(seed)
    shards = {
        f"model-{number}.safetensors": {f"layers.{number}.{kind}": random.random((70, 90)) for kind in "qk"}
        for number in (3, 1, 2)
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, arrays in shards.items():
        save(folder / file_name, arrays)
    write_index(folder, {name: file_name for file_name, arrays in shards.items() for name in arrays})
    return {name: array for arrays in shards.values() for name, array in arrays.items()}


def save_letters(folder, files, index=None, value=1):
    """Each letter of a file's text is a tensor of one float. An index is given in the same way."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, letters in files.items():
        header = {letter: entry(4 * n, 4 * n + 4, "F32", [1]) for n, letter in enumerate(letters)}
        (folder / name).write_bytes(raw_file(header, np.full(len(letters), value, "float32").tobytes()))
    if index:
        write_index(folder, {letter: name for name, letters in index.items() for letter in letters})
    return folder


def values(weights):
    return {name: tensor.numpy().item() for name, tensor in weights.items()}


def write_index(folder, weight_map):
    (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))


def raw_file(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(start, end, dtype="U8", shape=None):
    return {"dtype": dtype, "shape": [end - start] if shape is None else shape, "data_offsets": [start, end]}


def assert_same(weights, arrays):
    assert weights.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(weights[name].numpy(), array, strict=True)
