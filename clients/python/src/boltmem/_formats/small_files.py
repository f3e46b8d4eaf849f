"""A model's configuration and tokenizer: which files those are, and the tar that carries them."""

from __future__ import annotations

import io
import os
import re
import stat
import tarfile
from collections.abc import Mapping
from pathlib import Path

from ..errors import InvalidWeightsError
from . import safetensors
from .shard_names import warn

MAX_FILE_BYTES = 64 << 20
_MAX_BYTES = 256 << 20
_MAX_FILES = 1000
_MAX_NAME_BYTES = 100
_TEMPLATES = "additional_chat_templates"
_CARRIED = re.compile(
    rf"{_TEMPLATES}/[^./][^/]*\.jinja"
    r"|[^./][^/]*\.(json|txt|model|tiktoken|jinja|spm|codes)"
    r"|tokenizer\.(jsonl|model\.v[0-9][0-9a-z]*)"
)
_INDEX = re.compile(r".*\.index(\.[^.]+)?\.json")


def is_carried(name: str) -> bool:
    """Also what keeps a name from a peer out of other folders, and code out of a model."""
    return bool(_CARRIED.fullmatch(name)) and not _INDEX.fullmatch(name) and not re.search(r"[\x00-\x1f\\]", name)


def find(folder: Path) -> dict[str, os.stat_result]:
    names = safetensors.listed(folder)
    if (folder / _TEMPLATES).is_dir():
        names += [f"{_TEMPLATES}/{name}" for name in safetensors.listed(folder / _TEMPLATES)]
    found = {}
    for name in sorted(filter(is_carried, names)):
        if (problem := _problem(folder, name)) is None:
            found[name] = (folder / name).stat()
        else:
            warn(f"Left out {folder / name}, which {problem}.")
    size = sum(status.st_size for status in found.values())
    if len(found) > _MAX_FILES or size > _MAX_BYTES:
        raise InvalidWeightsError(
            f"{folder} has {len(found)} small files of {size} bytes in all, and a model carries at most {_MAX_FILES} "
            f"of {_MAX_BYTES}. Move out what is not the model's."
        )
    return found


def _problem(folder: Path, name: str) -> str | None:
    if len(name.encode(errors="replace")) > _MAX_NAME_BYTES or re.search("[\ud800-\udfff]", name):
        return f"has a name that is not {_MAX_NAME_BYTES} bytes or fewer of UTF-8"
    try:
        status = (folder / name).stat()
        if not stat.S_ISREG(status.st_mode):
            return "is not a regular file"
        with (folder / name).open("rb") as file:
            if file.read(len(safetensors.LFS_OPENING)) == safetensors.LFS_OPENING:
                return "is a Git LFS pointer. Run `git lfs pull` in its repository"
    except OSError as cause:
        return f"cannot be read: {cause.strerror}"
    return f"has over {MAX_FILE_BYTES} bytes" if status.st_size > MAX_FILE_BYTES else None


def pack(files: Mapping[str, bytes]) -> bytes:
    """docs/model-layout.md fixes these bytes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT, encoding="utf-8") as tar:
        for name in sorted(files):
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            tar.addfile(member, io.BytesIO(files[name]))
    return packed.getvalue()


def unpack(packed: bytes, region: str) -> dict[str, bytes]:
    files = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:", encoding="utf-8") as tar:
            for member in tar:
                if member.type != tarfile.REGTYPE or not is_carried(member.name):
                    raise tarfile.ReadError(f"a model may not carry {member.name!r}")
                files[member.name] = packed[member.offset_data : member.offset_data + member.size]
    except tarfile.TarError as cause:
        raise InvalidWeightsError(f"Cannot use the files in {region}: {cause}.") from None
    return files
