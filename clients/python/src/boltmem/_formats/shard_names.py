"""Picks a model's weights out of a folder's file names, as the hub's libraries write them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Iterable

from ..errors import InvalidWeightsError

INDEX_NAME = "model.safetensors.index.json"
# As in model-00001-of-00003.safetensors, model.fp16-1-of-2.safetensors or
# model.safetensors-00001-of-00002.safetensors.
_NUMBERED = re.compile(r"(.*[-_.])([0-9]{1,6})(-of-([0-9]{1,6})(?:\..+)?\.safetensors)")
_USUAL = re.compile(r"(diffusion_pytorch_)?model((\.safetensors)?[-_.]#-of-[0-9]+)?\.safetensors")
_OTHER_WEIGHTS = (".bin", ".pt", ".pth", ".gguf", ".npz", ".onnx", ".h5")
_LISTED = 5


def is_shard(name: str) -> bool:
    """Whether it is one of several."""
    numbered = _NUMBERED.fullmatch(name)
    return numbered is not None and int(numbered[4]) > 1


def choose(folder: object, names: Collection[str], indexed: Collection[str] = ()) -> list[str]:
    """For a folder that has none of the shards that its index names, if it has an index."""
    sets: dict[str, list[str]] = {}
    for name in sorted(names):
        if name.endswith(".safetensors") and not name.startswith("."):
            numbered = _NUMBERED.fullmatch(name)
            sets.setdefault(f"{numbered[1]}#{numbered[3]}" if numbered else name, []).append(name)
    usual = [pattern for pattern in sets if _USUAL.fullmatch(pattern)]
    # Beside an index, any other file is more likely an adapter or a second form than the model.
    if indexed and not usual:
        raise missing_from(f"{folder}/{INDEX_NAME}", sorted(indexed))
    if len(usual or sets) != 1:
        raise _no_choice(folder, names, sorted(name for files in sets.values() for name in files))
    chosen = sets.pop(next(iter(usual or sets)))
    _check_complete(folder, chosen)
    if indexed:
        warn(f"Ignored {folder}/{INDEX_NAME}, since none of the shards that it names is there.")
    warn_of_others(folder, (name for files in sets.values() for name in files))
    return chosen


def missing_from(index: object, missing: list[str]) -> InvalidWeightsError:
    more = f" So {'is' if len(missing) == 2 else 'are'} {_some(missing[1:])}." if missing[1:] else ""
    return InvalidWeightsError(f"{index} names the shard {missing[0]!r}, which is missing.{more}")


def warn_of_others(folder: object, others: Iterable[str]) -> None:
    if others := sorted(others):
        warn(f"Left out {_some(others)} in {folder}, as not part of the model.")


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def _check_complete(folder: object, files: list[str]) -> None:
    matches = [numbered for name in files if (numbered := _NUMBERED.fullmatch(name))]
    if not matches:
        return
    before, digits, after, total = matches[0].groups()
    present = {int(numbered[2]) for numbered in matches}
    # Some models have a shard 0 as well.
    missing = [f"{before}{n:0{len(digits)}}{after}" for n in range(1, int(total) + 1) if n not in present]
    if missing:
        raise InvalidWeightsError(f"{folder} lacks {_some(missing)}. Finish its download, or copy it again.")


def _no_choice(folder: object, names: Collection[str], found: list[str]) -> InvalidWeightsError:
    others = sorted(name for name in names if name.endswith(_OTHER_WEIGHTS))
    if others and not found:
        return InvalidWeightsError(f"{folder} has {_some(others)}, but no safetensors file. Convert the model first.")
    listed = f" ({_some(found)})" if found else ""
    return InvalidWeightsError(
        f"{folder} has no usable {INDEX_NAME} and {len(found)} .safetensors files{listed}. Give the path of a "
        "safetensors file or of an index."
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")
