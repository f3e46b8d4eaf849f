"""Lays out arrays that are already in memory as a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._arrays import values
from .._formats import manifest, safetensors
from .._formats.safetensors import ELEMENTS, Entry
from ..errors import InvalidRequestError
from .publishing import Content

_CODES = {element.name: code for code, element in ELEMENTS.items()}
# Parts that pack well into slabs; or for a large model, fewer that each get a slab of their own.
_SMALL_PART_BYTES, _LARGE_MODEL_BYTES, _LARGE_PART_BYTES = 64 << 20, 16 << 30, 4 << 30


def content(
    name: str,
    arrays: Mapping[str, Any],
    take: Callable[[str], Any],
    metadata: Mapping[str, str] | None,
    files: Mapping[str, bytes],
    labels: Mapping[str, str],
) -> Content:
    """`take` gives each array once, so one that is computed lazily need not outlive its copy."""
    if not isinstance(arrays, Mapping) or not all(isinstance(key, str) for key in arrays):
        raise InvalidRequestError(f"arrays must map names to arrays, and this {type(arrays).__name__} does not.")
    try:
        checked = safetensors.checked_metadata(dict(metadata) if isinstance(metadata, Mapping) else metadata)
        tensors = [_entry(key, arrays[key]) for key in sorted(arrays)]
        "".join([*arrays, *checked, *checked.values()]).encode()
    except ValueError as cause:
        raise InvalidRequestError(f"Cannot put {name}: {cause}.") from None
    parts = [manifest.plan(name, number, checked, group) for number, group in enumerate(_groups(tensors))]

    def fill(memory: memoryview, number: int) -> None:
        manifest.zero_gaps(memory, parts[number])
        for tensor in parts[number].tensors:
            memory[tensor.offset : tensor.end] = values.bits_of(take(tensor.name)).reshape(-1).view(np.uint8).data

    return Content(name, parts, fill, files, labels)


def _entry(name: str, array: Any) -> Entry:
    if not values.is_array(array):
        raise ValueError(f"{name!r} is a {type(array).__name__}, not an array of numpy, MLX or PyTorch")
    dtype = values.dtype_of(array)
    if dtype.name not in _CODES:
        raise ValueError(f"{name!r} is of {dtype.name}, which safetensors lacks")
    shape = list(array.shape)
    return safetensors.checked_entry(name, _CODES[dtype.name], shape, 0, int(np.prod(shape)) * dtype.itemsize)


def _groups(tensors: list[Entry]) -> list[list[Entry]]:
    is_large = sum(tensor.length for tensor in tensors) > _LARGE_MODEL_BYTES
    groups: list[list[Entry]] = [[]]
    filled = 0
    for tensor in tensors:
        if filled and filled + tensor.length > (_LARGE_PART_BYTES if is_large else _SMALL_PART_BYTES):
            groups.append([])
            filled = 0
        groups[-1].append(tensor)
        filled += tensor.length
    return groups
