"""Finds a hub id's files through huggingface_hub, and downloads only those that the model needs."""

from __future__ import annotations

import contextlib
import importlib.util
import re
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._arrays import extras
from .._formats import shard_names, small_files
from ..errors import BoltmemError, InvalidWeightsError
from . import checkpoint, on_disk
from .on_disk import OnDisk

_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_SMALL = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja"]
_DOWNLOADS_AT_ONCE = 8


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text)) and not text.endswith((".safetensors", ".json"))


def cached(hub_id: str, revision: str | None, *, all_files: bool = True) -> OnDisk | None:
    """None unless the local cache has all of the weights, and with `all_files` the small files too."""
    if importlib.util.find_spec("huggingface_hub") is None:
        return None
    download = extras.load("huggingface_hub", "hub").snapshot_download
    wanted = _SMALL if all_files else "config.json"
    with contextlib.suppress(OSError, ValueError):
        return on_disk.read(
            download(hub_id, revision=revision, local_files_only=True, allow_patterns=wanted, ignore_patterns="*/*")
        )
    return None


def download(hub_id: str, revision: str | None, check_room: Callable[[list[int]], object]) -> OnDisk:
    def fetch(names: list[str]) -> Path:
        # The first file's folder is named by its commit, and the rest must be of that one.
        folder = Path(hub.hf_hub_download(hub_id, names[0], revision=revision)).parents[names[0].count("/")]
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            list(pool.map(lambda name: hub.hf_hub_download(hub_id, name, revision=folder.name), names[1:]))
        return folder

    try:
        hub = extras.load("huggingface_hub", "hub")
        tree = hub.list_repo_tree(hub_id, revision=revision, recursive=True)
        sizes = {entry.path: entry.size for entry in tree if hasattr(entry, "size")}
        small = [name for name in sizes if small_files.is_carried(name) and sizes[name] <= small_files.MAX_FILE_BYTES]
        indexed: set[str] = set()
        if shard_names.INDEX_NAME in sizes:
            indexed = set(checkpoint.weight_map(fetch([shard_names.INDEX_NAME]) / shard_names.INDEX_NAME).values())
        weights = sorted(indexed & sizes.keys())
        with warnings.catch_warnings():  # Reading the folder says the same.
            warnings.simplefilter("ignore")
            weights = weights or shard_names.choose(hub_id, [name for name in sizes if "/" not in name], indexed)
        check_room([sizes[name] for name in weights] + [1 + sum(sizes[name] for name in small)])
        folder = fetch(small + weights)
    except BoltmemError:
        raise
    except Exception as cause:  # Its HTTP library's errors have no common base with its own.
        if (found := cached(hub_id, revision, all_files=False)) is not None:
            return found
        raise InvalidWeightsError(
            f"{hub_id} is not a path here, no node has a model of that name, and the hub did not give it: "
            f"{' '.join(str(cause).split())}"
        ) from cause
    return on_disk.read(folder)
