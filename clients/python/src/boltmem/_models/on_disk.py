"""A model's files on this machine: what they hold, where they came from, and the names that it may go by."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from .._formats import safetensors, shard_names, small_files
from .._formats.safetensors import Shard
from ..errors import InvalidRequestError
from . import checkpoint

_SNAPSHOT = re.compile(r".*/models--(?:([^/]*)--)?([^/]+)/snapshots/([^/]+)")
_USUAL_FILE = r"/model\.safetensors(\.index\.json)?$"
_MAX_LABEL_LENGTH = 500


class OnDisk(NamedTuple):
    path: Path
    folder: Path
    shards: list[Shard]
    file_names: list[str]
    source: str
    """The hub id, or else the path with no links in it."""
    commit: str | None
    version: str
    """Changes with any file's name, size or time."""

    def read_files(self) -> dict[str, bytes]:
        files = {}
        for name in self.file_names:
            with safetensors.opened(self.folder / name) as file:
                files[name] = file.read(small_files.MAX_FILE_BYTES)
        return files

    def check_unchanged(self) -> None:
        """For after an engine has read the shards itself."""
        for shard in self.shards:
            with safetensors.opened(shard.path) as file:
                safetensors.check_unchanged(file, shard)

    def default_names(self) -> list[str]:
        """The second is for when another model has the first. Links are not followed: a cache's lead to hashes."""
        named = re.sub(_USUAL_FILE, "", os.path.abspath(self.path))
        named = re.sub(r"(\.safetensors)?(\.index\.json)?$", "", named, count=1)
        snapshot = _SNAPSHOT.fullmatch(named)
        name = _as_name(snapshot[2] if snapshot else named.rpartition("/")[2])
        if not name or name.startswith("r_"):
            raise InvalidRequestError(f"No name can be made from {self.path}. Give one.")
        if snapshot and snapshot[1]:
            return [name, _as_name(f"{snapshot[1]}--{name}")]
        return [name, f"{name}-{digest(self.source)[:8]}"]


def read(given: str | os.PathLike[str]) -> OnDisk:
    path = checkpoint.resolved(given)
    shards = checkpoint.read_headers(path)
    folder = path if path.is_dir() else path.parent
    if path != folder and shard_names.is_shard(path.name):
        shard_names.warn(f"{path} is one shard of several. Give its folder for the whole model.")
    # A lone file among downloads must not take their other files along.
    files = small_files.find(folder) if path == folder or (folder / "config.json").exists() else {}
    stamps = [(shard.path.name, shard.version[2], shard.version[3]) for shard in shards]
    stamps += [(name, status.st_size, status.st_mtime_ns) for name, status in files.items()]
    real = str(folder.resolve() if path == folder else folder.resolve() / path.name)
    source, commit = re.sub(_USUAL_FILE, "", real), None
    if snapshot := _SNAPSHOT.fullmatch(source):
        source, commit = "/".join(filter(None, snapshot.group(1, 2))), snapshot[3]
    lines = "".join(f"{name} {size} {nanos // 1000}\n" for name, size, nanos in stamps)
    version = digest(f"{commit or ''}\n{lines}")[:32]
    return OnDisk(path, folder, shards, list(files), source[-_MAX_LABEL_LENGTH:], commit, version)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _as_name(text: str) -> str:
    return re.sub(r"^[-.]+|-+$", "", re.sub(r"[^A-Za-z0-9._:-]+", "-", text))
