"""Where a model's tensors lie in its regions, and the document that says so, as docs/model-layout.md has it."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ..errors import InvalidWeightsError
from ..region import Region
from . import safetensors, strict_json
from .safetensors import Entry

PART_LABEL = "boltmem.part-of"
FILES_LABEL = "boltmem.files"
PREPARED_FROM_LABEL = "boltmem.prepared-from"
PREPARED_FOR_LABEL = "boltmem.prepared-for"
_ALIGNMENT = 16 << 10
_FORMAT = "boltmem.weights"
_VERSION = 1
_OPENING = b'{"format":"%b",' % _FORMAT.encode()


class Part(NamedTuple):
    name: str
    size: int
    metadata: dict[str, str]
    tensors: list[Entry]


def plan(model: str, number: int, metadata: dict[str, str], tensors: list[Entry]) -> Part:
    placed, end = [], 0
    for tensor in tensors:
        placed.append(tensor._replace(offset=end))
        end += tensor.length + -tensor.length % _ALIGNMENT
    return Part(f"{model}:{number}", max(end, _ALIGNMENT), metadata, placed)


def zero_gaps(memory: memoryview, part: Part) -> None:
    ends = [0, *(tensor.end for tensor in part.tensors)]
    for start, end in zip(ends, [*(tensor.offset for tensor in part.tensors), part.size], strict=True):
        memory[start:end] = bytes(end - start)


def encode(parts: list[Part]) -> bytes:
    listed = [part._asdict() | {"tensors": [tensor._asdict() for tensor in part.tensors]} for part in parts]
    document = {"format": _FORMAT, "version": _VERSION, "parts": listed}
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def check_is_manifest(region: Region) -> None:
    """Reads only the opening, since a region of that name could be of any size."""
    if region._bytes(min(region.size, len(_OPENING))) != _OPENING:
        raise InvalidWeightsError(f"Region {region.name or region.id} is not the manifest of a model.")


def read(region: Region) -> list[Part]:
    check_is_manifest(region)
    return parse(region._bytes(region.size), region.name or region.id)


def parse(text: bytes, name: str) -> list[Part]:
    try:
        document = strict_json.parse_object(text)
        if (version := _member(document, "version", int)) != _VERSION:
            raise ValueError(f"it has version {version}, and this client reads version {_VERSION}")
        parts = [_part(fields) for fields in _member(document, "parts", list)]
        names = [tensor.name for part in parts for tensor in part.tensors]
        if len(set(names)) != len(names):
            raise ValueError("two tensors have the same name")
    except ValueError as cause:
        raise InvalidWeightsError(f"Cannot use the manifest {name}: {cause}.") from None
    return parts


def _part(fields: Any) -> Part:
    name, size = _member(fields, "name", str), _member(fields, "size", int)
    tensors = [_tensor(each) for each in _member(fields, "tensors", list)]
    end = 0
    for tensor in tensors:
        if tensor.offset % _ALIGNMENT or tensor.offset < end or tensor.end > size:
            raise ValueError(
                f"tensor {tensor.name!r}, at bytes {tensor.offset} to {tensor.end}, must start at a multiple of "
                f"{_ALIGNMENT} and lie within bytes {end} to {size} of {name}"
            )
        end = tensor.end
    return Part(name, size, safetensors.checked_metadata(fields.get("metadata")), tensors)


def _tensor(fields: Any) -> Entry:
    name, offset, length = _member(fields, "name", str), _member(fields, "offset", int), _member(fields, "length", int)
    return safetensors.checked_entry(name, fields.get("dtype"), fields.get("shape"), offset, length)


def _member(fields: Any, key: str, kind: type) -> Any:
    if not isinstance(fields, dict) or type(fields.get(key)) is not kind:
        raise ValueError(f"a member {key!r} is missing, or is no {kind.__name__}")
    return fields[key]
