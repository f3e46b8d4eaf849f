"""Reads and checks the header of one safetensors file."""

from __future__ import annotations

import contextlib
import math
import os
import reprlib
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..errors import InvalidWeightsError
from . import strict_json

MAX_JSON_BYTES = 100_000_000
LFS_OPENING = b"version https://git-lfs"
_LENGTH_BYTES = 8
_MAX_DIMENSIONS = 32
_MAX_ELEMENTS = 1 << 60


class Element(NamedTuple):
    name: str
    bits: int


ELEMENTS = {
    "F4": Element("float4_e2m1fn", 4),
    "F6_E2M3": Element("float6_e2m3fn", 6),
    "F6_E3M2": Element("float6_e3m2fn", 6),
    "BOOL": Element("bool", 8),
    "F8_E4M3": Element("float8_e4m3fn", 8),
    "F8_E4M3FNUZ": Element("float8_e4m3fnuz", 8),
    "F8_E5M2": Element("float8_e5m2", 8),
    "F8_E5M2FNUZ": Element("float8_e5m2fnuz", 8),
    "F8_E8M0": Element("float8_e8m0fnu", 8),
    "BF16": Element("bfloat16", 16),
    "C64": Element("complex64", 64),
    **{f"F{bits}": Element(f"float{bits}", bits) for bits in (16, 32, 64)},
    **{f"I{bits}": Element(f"int{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": Element(f"uint{bits}", bits) for bits in (8, 16, 32, 64)},
}

_OTHER_FORMATS = {
    LFS_OPENING: "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository.",
    b"GGUF": "is a GGUF file, not safetensors. Get the model's safetensors files.",
    b"PK\x03\x04": "is a zip archive, such as a PyTorch checkpoint, not safetensors. Convert it first.",
}


class Entry(NamedTuple):
    """A tensor, and where it lies in a file or a part."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length


class Shard(NamedTuple):
    path: Path
    version: tuple[int, ...]
    metadata: dict[str, str]
    tensors: list[Entry]
    """In the file's order. Offsets count from the file's start."""


def version_of(file: BinaryIO) -> tuple[int, ...]:
    """Changes when the file is written to or replaced."""
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def check_unchanged(file: BinaryIO, shard: Shard, *, is_complete: bool = True) -> None:
    if not is_complete or version_of(file) != shard.version:
        raise InvalidWeightsError(f"{shard.path} changed while it was being loaded. Load it again.")


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        # Opening a pipe would wait for a writer.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidWeightsError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            yield file
    except OSError as cause:
        link = f" It is a link to {os.readlink(path)}." if os.path.islink(path) else ""
        raise InvalidWeightsError(f"Cannot read {path}: {cause.strerror}.{link}") from cause


def listed(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError as cause:
        raise InvalidWeightsError(f"Cannot list {folder}: {cause.strerror}.") from cause


def read_header(path: Path) -> Shard:
    with opened(path) as file:
        version, size = version_of(file), os.fstat(file.fileno()).st_size
        length = _header_length(path, file.read(64), size)
        file.seek(_LENGTH_BYTES)
        text = file.read(length)
    data_start = _LENGTH_BYTES + length
    try:
        header = strict_json.parse_object(text)
        metadata = checked_metadata(header.pop("__metadata__", None))
        tensors = [_entry(name, fields, data_start) for name, fields in header.items()]
        tensors.sort(key=lambda tensor: (tensor.offset, tensor.length, tensor.name))
        end = _end_of_adjoining(tensors, data_start)
    except ValueError as cause:
        raise InvalidWeightsError(f"{path} has a bad header: {cause}.") from None
    if size < end:
        raise _truncated(path, size, end)
    if size > end:
        raise InvalidWeightsError(f"{path} has {size - end} bytes after its last tensor.")
    return Shard(path, version, metadata, tensors)


def refuse_other_formats(path: Path, start: bytes) -> None:
    for magic, explanation in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InvalidWeightsError(f"{path} {explanation}")


def checked_metadata(metadata: Any) -> dict[str, str]:
    if metadata is None:
        return {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        raise ValueError(f"metadata must map text to text, but is {reprlib.repr(metadata)}")
    return dict(sorted(metadata.items()))


def checked_entry(name: str, dtype: Any, shape: Any, offset: int, length: int) -> Entry:
    """Raises ValueError unless the dtype and the shape give this length."""
    if not isinstance(dtype, str) or dtype not in ELEMENTS:
        raise ValueError(f"tensor {name!r} has the unknown dtype {reprlib.repr(dtype)}")
    if not _are_counts(shape):
        raise ValueError(f"the shape of tensor {name!r} must list whole numbers from 0 up, not {reprlib.repr(shape)}")
    if len(shape) > _MAX_DIMENSIONS:
        raise ValueError(f"tensor {name!r} has {len(shape)} dimensions, and the limit is {_MAX_DIMENSIONS}")
    if math.prod(filter(None, shape)) >= _MAX_ELEMENTS:
        raise ValueError(f"the shape of tensor {name!r} is too large: {reprlib.repr(shape)}")
    needed, spare_bits = divmod(math.prod(shape) * ELEMENTS[dtype].bits, 8)
    if spare_bits:
        raise ValueError(f"tensor {name!r}, of {dtype} and shape {shape}, does not fill whole bytes")
    if needed != length:
        raise ValueError(f"tensor {name!r} has {length} bytes, but shape {shape} of {dtype} takes {needed}")
    return Entry(name, dtype, tuple(shape), offset, length)


def _are_counts(values: Any) -> bool:
    # isinstance would let `true` pass for 1.
    return isinstance(values, list) and all(type(value) is int and value >= 0 for value in values)


def _header_length(path: Path, start: bytes, size: int) -> int:
    length = int.from_bytes(start[:_LENGTH_BYTES], "little")
    # A real header's length can spell "PK\3\4", so the brace decides.
    is_plausible = length <= MAX_JSON_BYTES and start[_LENGTH_BYTES:].lstrip()[:1] in (b"{", b"")
    if not is_plausible:
        refuse_other_formats(path, start)
    if size < _LENGTH_BYTES:
        raise _truncated(path, size, _LENGTH_BYTES)
    if not is_plausible:
        raise InvalidWeightsError(
            f"{path} is not a safetensors file, which starts with a length of at most {MAX_JSON_BYTES} and a JSON "
            f"object. It starts with {start[:24]!r}."
        )
    if size < _LENGTH_BYTES + length:
        raise _truncated(path, size, _LENGTH_BYTES + length)
    return length


def _entry(name: str, fields: Any, data_start: int) -> Entry:
    if not isinstance(fields, dict) or not fields.keys() >= {"dtype", "shape", "data_offsets"}:
        raise ValueError(f"tensor {name!r} needs dtype, shape and data_offsets, but is {reprlib.repr(fields)}")
    offsets = fields["data_offsets"]
    if not _are_counts(offsets) or len(offsets) != 2 or offsets[0] > offsets[1]:
        raise ValueError(f"data_offsets of tensor {name!r} must be a start and an end, not {reprlib.repr(offsets)}")
    return checked_entry(name, fields["dtype"], fields["shape"], data_start + offsets[0], offsets[1] - offsets[0])


def _end_of_adjoining(tensors: list[Entry], start: int) -> int:
    end, previous = start, ""
    for tensor in tensors:
        if tensor.offset < end:
            raise ValueError(f"tensors {previous!r} and {tensor.name!r} overlap")
        if tensor.offset > end:
            raise ValueError(f"the {tensor.offset - end} bytes before tensor {tensor.name!r} belong to no tensor")
        end, previous = tensor.end, tensor.name
    return end


def _truncated(path: Path, size: int, needed: int) -> InvalidWeightsError:
    return InvalidWeightsError(f"{path} is truncated: it has {size} bytes and needs {needed}. Download it again.")
