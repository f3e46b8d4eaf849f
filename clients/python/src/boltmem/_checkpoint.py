"""Finds a model's safetensors files, and checks them against their index."""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath

from . import _safetensors, _strict_json
from ._safetensors import MAX_JSON_BYTES, Shard
from .errors import InvalidRequestError, InvalidWeightsError

_INDEX_NAME = "model.safetensors.index.json"


def read_headers(path: str | os.PathLike[str]) -> list[Shard]:
    """Takes a file, an index or a folder. The shards are in the order of their file names."""
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path) or "\0" in str(path):
        raise InvalidRequestError(f"Expected the path of a file or a folder, not {path!r}.")
    file = _file_in(Path(path)) if os.path.isdir(path) else Path(path)
    return _indexed_shards(file) if file.name.endswith(".index.json") else [_safetensors.read_header(file)]


def _file_in(folder: Path) -> Path:
    try:
        names = os.listdir(folder)
    except OSError as cause:
        raise InvalidWeightsError(f"Cannot list {folder}: {cause.strerror}.") from cause
    if _INDEX_NAME in names:
        return folder / _INDEX_NAME
    candidates = [name for name in names if name.endswith(".safetensors")]
    if len(candidates) != 1:
        raise InvalidWeightsError(
            f"{folder} has no {_INDEX_NAME} and {len(candidates)} .safetensors files. Give the path of a safetensors "
            "file or of an index."
        )
    return folder / candidates[0]


def _indexed_shards(index: Path) -> list[Shard]:
    weight_map = _weight_map(index)
    shards: list[Shard] = []
    found_in: dict[str, str] = {}
    for file_name in sorted(set(weight_map.values())):
        if not os.path.lexists(index.parent / file_name):
            raise InvalidWeightsError(f"{index} names the shard {file_name!r}, which is missing.")
        shards.append(_safetensors.read_header(index.parent / file_name))
        for tensor in shards[-1].tensors:
            if (first := found_in.setdefault(tensor.name, file_name)) != file_name:
                raise InvalidWeightsError(f"Tensor {tensor.name!r} is in both {first} and {file_name} of {index}.")
    for name, file_name in weight_map.items():
        if found_in.get(name) != file_name:
            raise InvalidWeightsError(f"{index} puts tensor {name!r} in {file_name}, which does not have it.")
    return shards


def _weight_map(index: Path) -> dict[str, str]:
    with _safetensors.opened(index) as file:
        if os.fstat(file.fileno()).st_size > MAX_JSON_BYTES:
            raise InvalidWeightsError(f"{index} has more than the {MAX_JSON_BYTES} bytes that an index may have.")
        text = file.read()
    _safetensors.refuse_other_formats(index, text)
    try:
        weight_map = _strict_json.parse_object(text).get("weight_map")
    except ValueError as cause:
        raise InvalidWeightsError(f"{index} is a bad index: {cause}.") from None
    if not isinstance(weight_map, dict) or not weight_map:
        raise InvalidWeightsError(f"{index} has no weight_map that names a tensor.")
    for name, file_name in weight_map.items():
        if not _stays_in_folder(file_name):
            raise InvalidWeightsError(f"{index} puts tensor {name!r} in {file_name!r}, which is no file in its folder.")
    return weight_map


def _stays_in_folder(file_name: object) -> bool:
    """Goes by the name alone, since a Hugging Face cache links every shard to a blob outside the folder."""
    if not isinstance(file_name, str) or "\0" in file_name:
        return False
    path = PurePosixPath(file_name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts
