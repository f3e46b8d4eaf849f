"""The bytes of a cache entry: a safetensors file of the arrays for one range of tokens. See docs/engines.md."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._formats.safetensors import ELEMENTS

LAYOUT = "1"
"""Part of every identity. Raise it whenever the same tokens would give an entry that must be read differently."""

CHUNK_TOKENS = 256

_LENGTH_BYTES = 8
_ALIGNMENT = 64
_CODES = {element.name: code for code, element in ELEMENTS.items()}


class Bits(NamedTuple):
    """An array as unsigned integers of its dtype's size, since numpy lacks bfloat16."""

    dtype: str
    values: NDArray[Any]


Arrays = dict[str, Bits]


class Packing:
    """Knows an entry's size before it copies anything."""

    def __init__(self, arrays: Mapping[str, Bits], tokens: range) -> None:
        # The widest come first, which keeps every array aligned.
        self._arrays = sorted(arrays.items(), key=lambda item: -item[1].values.itemsize)
        header: dict[str, Any] = {"__metadata__": _metadata(tokens)}
        end = 0
        for name, (dtype, values) in self._arrays:
            start, end = end, end + values.nbytes
            header[name] = {"dtype": _CODES[dtype], "shape": values.shape, "data_offsets": [start, end]}
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-(_LENGTH_BYTES + len(text)) % _ALIGNMENT)
        self.header = len(text).to_bytes(_LENGTH_BYTES, "little") + text
        self.size = len(self.header) + end

    def fill(self, memory: NDArray[np.uint8]) -> None:
        end = len(self.header)
        memory[:end] = np.frombuffer(self.header, np.uint8)
        for _, (_, values) in self._arrays:
            start, end = end, end + values.nbytes
            memory[start:end].view(values.dtype).reshape(values.shape)[...] = values


def unpack(memory: NDArray[np.uint8], tokens: range) -> Arrays:
    """Views of an entry's arrays. It raises unless the entry is whole, and says that it is for these tokens."""
    data_start = _LENGTH_BYTES + int.from_bytes(memory[:_LENGTH_BYTES].tobytes(), "little")
    header = json.loads(memory[_LENGTH_BYTES:data_start].tobytes())
    if (metadata := header.pop("__metadata__")) != _metadata(tokens):
        raise ValueError(f"an entry is marked {metadata}, and not {_metadata(tokens)}")
    data, arrays = memory[data_start:], {}
    for name, fields in header.items():
        element, (start, end) = ELEMENTS[fields["dtype"]], fields["data_offsets"]
        arrays[name] = Bits(element.name, data[start:end].view(f"u{element.bits // 8}").reshape(fields["shape"]))
    return arrays


def tokens_of(chunk: int) -> range:
    return range(chunk * CHUNK_TOKENS, (chunk + 1) * CHUNK_TOKENS)


def _metadata(tokens: range) -> dict[str, str]:
    return {"layout": LAYOUT, "start": str(tokens.start), "end": str(tokens.stop)}
