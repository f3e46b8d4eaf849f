"""Python's side of SameAsPythonTest: `load FOLDER` writes a model and loads it, and `check` reads what is loaded."""

import json
import math
import os
import random
import sys
from pathlib import Path

import numpy as np

import boltmem

try:
    from safetensors import TensorSpec, serialize_file
except ImportError:
    if os.environ.get("BOLTMEM_REQUIRE_EXTRAS") == "1":
        raise
    serialize_file = None

DTYPES = {
    "bool": ("BOOL", 1),
    "bfloat16": ("BF16", 2),
    "complex64": ("C64", 8),
    "float8_e4m3fn": ("F8_E4M3", 1),
    "float8_e4m3fnuz": ("F8_E4M3FNUZ", 1),
    "float8_e5m2": ("F8_E5M2", 1),
    "float8_e5m2fnuz": ("F8_E5M2FNUZ", 1),
    "float8_e8m0fnu": ("F8_E8M0", 1),
    **{f"float{bits}": (f"F{bits}", bits // 8) for bits in (16, 32, 64)},
    **{f"int{bits}": (f"I{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (f"U{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}
# By code point LOW comes first, and by UTF-16 unit HIGH does.
LOW, HIGH = "\uff5e", "\U0001f642"
METADATA = {HIGH: "値", LOW: 'a "b" \\ / \b\t\n\f\r \x00\x1f\x7f \u2028 e\u0301', "format": "pt"}
SHARDS = {
    f"{HIGH}.safetensors": {dtype: (dtype, (2, 3)) for dtype in DTYPES},
    f"{LOW}.safetensors": {
        "scalar": ("float64", ()),
        "層.0/größe\n": ("bfloat16", (3, 5000)),
        "": ("int8", (16384,)),
        HIGH: ("float32", (0, 4)),
        LOW: ("float32", (0,)),
    },
    "empty.safetensors": {"nothing": ("uint8", (0,))},
}


def content(name, dtype, shape):
    return random.Random(name).randbytes(math.prod(shape) * DTYPES[dtype][1])


def save_with_package(path, tensors, metadata):
    arrays = {name: np.frombuffer(content(name, *tensor), "uint8") for name, tensor in tensors.items()}
    specs = {
        name: TensorSpec(dtype=dtype, shape=shape, data_ptr=arrays[name].ctypes.data, data_len=arrays[name].size)
        for name, (dtype, shape) in tensors.items()
    }
    serialize_file(specs, path, metadata)


def save_by_hand(path, tensors, metadata):
    header, data = {"__metadata__": metadata}, b""
    for name, (dtype, shape) in tensors.items():
        start = len(data)
        data += content(name, dtype, shape)
        header[name] = {"dtype": DTYPES[dtype][0], "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def load(broker, folder):
    """Lays the files out as a Hugging Face cache does."""
    save = save_with_package if serialize_file else save_by_hand
    blobs = folder.parent.parent / "blobs"
    blobs.mkdir(parents=True)
    folder.mkdir(parents=True)
    for number, (file_name, tensors) in enumerate(SHARDS.items()):
        save(blobs / str(number), tensors, METADATA if number == 1 else None)
        (folder / file_name).symlink_to(f"../../blobs/{number}")
    weight_map = {name: file_name for file_name, tensors in SHARDS.items() for name in tensors}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    weights = broker.load_safetensors(folder, name="tiny")
    print(json.dumps({name: tensor.dtype for name, tensor in weights.items()}))


def check(broker):
    weights = broker.tensors("tiny")
    found = {name: (tensor.dtype, tensor.shape, bytes(tensor.memoryview())) for name, tensor in weights.items()}
    assert found == {
        name: (*tensor, content(name, *tensor)) for tensors in SHARDS.values() for name, tensor in tensors.items()
    }
    assert weights.metadata == METADATA


with boltmem.connect(local=True) as connection:
    if sys.argv[1] == "load":
        load(connection, Path(sys.argv[2]))
    else:
        check(connection)
