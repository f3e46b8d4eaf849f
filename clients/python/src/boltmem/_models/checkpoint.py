"""Finds a model's safetensors files, and checks them against their index."""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath

from .._formats import safetensors, shard_names, strict_json
from .._formats.safetensors import MAX_JSON_BYTES, Shard
from .._formats.shard_names import INDEX_NAME
from ..errors import InvalidRequestError, InvalidWeightsError


def resolved(path: str | os.PathLike[str]) -> Path:
    """A repository's folder in the hub's cache stands for its main snapshot."""
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path) or "\0" in str(path):
        raise InvalidRequestError(f"Expected the path of a file or a folder, not {path!r}.")
    folder = Path(os.path.expanduser(path))
    if folder.name.startswith("models--") and os.path.isfile(folder / "refs/main"):
        with safetensors.opened(folder / "refs/main") as file:
            return folder / "snapshots" / file.read(64).decode(errors="replace").strip()
    return folder


def read_headers(path: Path) -> list[Shard]:
    """Takes a file, an index or a folder. The shards are in the order of their file names."""
    if not os.path.isdir(path):
        is_index = path.name.endswith(".index.json")
        return _indexed_shards(path, weight_map(path)) if is_index else [safetensors.read_header(path)]
    names = safetensors.listed(path)
    placed = weight_map(path / INDEX_NAME) if INDEX_NAME in names else {}
    indexed = set(placed.values())
    if not any(os.path.lexists(path / name) for name in indexed):
        return _shards(path, shard_names.choose(path, names, indexed))[0]
    shards = _indexed_shards(path / INDEX_NAME, placed)
    # mlx-lm would load these as well, and Transformers would prefer model.safetensors to the index.
    others = {name for name in names if name.startswith("model") and name.endswith(".safetensors")}
    shard_names.warn_of_others(path, others - {shard.path.name for shard in shards})
    return shards


def _shards(folder: Path, file_names: list[str]) -> tuple[list[Shard], dict[str, str]]:
    """Also gives each tensor's file."""
    shards = [safetensors.read_header(folder / file_name) for file_name in file_names]
    found_in: dict[str, str] = {}
    for file_name, shard in zip(file_names, shards, strict=True):
        for tensor in shard.tensors:
            if (first := found_in.setdefault(tensor.name, file_name)) != file_name:
                raise InvalidWeightsError(f"Tensor {tensor.name!r} is in both {first} and {file_name} of {folder}.")
    return shards, found_in


def _indexed_shards(index: Path, placed: dict[str, str]) -> list[Shard]:
    file_names = sorted(set(placed.values()))
    if missing := [name for name in file_names if not os.path.lexists(index.parent / name)]:
        raise shard_names.missing_from(index, missing)
    shards, found_in = _shards(index.parent, file_names)
    for name, file_name in placed.items():
        if found_in.get(name) != file_name:
            raise InvalidWeightsError(f"{index} puts tensor {name!r} in {file_name}, which does not have it.")
    return shards


def weight_map(index: Path) -> dict[str, str]:
    with safetensors.opened(index) as file:
        if os.fstat(file.fileno()).st_size > MAX_JSON_BYTES:
            raise InvalidWeightsError(f"{index} has more than the {MAX_JSON_BYTES} bytes that an index may have.")
        text = file.read()
    safetensors.refuse_other_formats(index, text)
    try:
        placed = strict_json.parse_object(text).get("weight_map")
    except ValueError as cause:
        raise InvalidWeightsError(f"{index} is a bad index: {cause}.") from None
    if not isinstance(placed, dict) or not placed:
        raise InvalidWeightsError(f"{index} has no weight_map that names a tensor.")
    for name, file_name in placed.items():
        if not _stays_in_folder(file_name):
            raise InvalidWeightsError(f"{index} puts tensor {name!r} in {file_name!r}, which is no file in its folder.")
    return placed


def _stays_in_folder(file_name: object) -> bool:
    """Goes by the name alone, since a Hugging Face cache links every shard to a blob outside the folder."""
    if not isinstance(file_name, str) or "\0" in file_name:
        return False
    path = PurePosixPath(file_name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts
