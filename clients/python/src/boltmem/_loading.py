"""Makes a model's regions, all or none, and deletes them."""

from __future__ import annotations

import contextlib
import os
import re
from typing import TYPE_CHECKING

from . import _checkpoint, _filling, _manifest
from ._manifest import PART_LABEL
from .errors import (
    BoltmemError,
    InvalidRequestError,
    NameTakenError,
    NotLocalError,
    RegionFailedError,
    RegionNotFoundError,
)
from .region import Region
from .weights import Weights

if TYPE_CHECKING:
    from .broker import Broker

_MAX_NAME_LENGTH = 200


def load(broker: Broker, path: str | os.PathLike[str], name: str) -> Weights:
    if not broker.local:
        raise NotLocalError(
            f"Loading writes to shared memory, but the broker at {broker.url} is reached over HTTP only. "
            "Load on its machine, or on a peer and then push_to_all."
        )
    _check_name(name)
    shards = _checkpoint.read_headers(path)
    parts = [_manifest.plan(name, number, shard) for number, shard in enumerate(shards)]
    if len(parts[-1].name) > _MAX_NAME_LENGTH:
        raise InvalidRequestError(f"The name is too long: {parts[-1].name} has over {_MAX_NAME_LENGTH} characters.")
    _check_free(broker, name)
    made: list[Region] = []
    try:
        # All the memory first, so that a model too large fails before a long read.
        for part in parts:
            made.append(broker.create(part.size, name=part.name, labels={PART_LABEL: name}, zeroed=False))
        for region, shard, part in zip(made, shards, parts, strict=True):
            with region.memoryview() as memory:
                _filling.fill(memory, shard, part)
            region.seal()
        document = _manifest.encode(parts)
        made.append(broker.create(len(document), name=name))
        made[-1].memoryview()[:] = document
        made[-1].seal()
        made[-1].keep(*made[:-1])
    except BaseException:
        for region in reversed(made):
            with contextlib.suppress(BoltmemError):  # The first error says more.
                region.delete()
        raise
    made.pop().close()
    return Weights(name, parts, made)


def unload(broker: Broker, name: str) -> None:
    _check_name(name)
    regions = list(broker.regions({PART_LABEL: name}))
    if (manifest := _find(broker, name)) is not None:
        _manifest.check_is_manifest(manifest)
        regions.insert(0, manifest)
    if not regions:
        raise RegionNotFoundError(f"There is no model {name} to unload, nor any part of one.")
    for region in regions:
        with contextlib.suppress(RegionNotFoundError):
            region.delete()


def _check_name(name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"(?!r_)[A-Za-z0-9._:-]+", name):
        raise InvalidRequestError(
            f"A model's name has only letters, digits and ._:- and does not start with r_, so {name!r} is not one."
        )


def _check_free(broker: Broker, name: str) -> None:
    if (namesake := _find(broker, name)) is not None:
        raise NameTakenError(
            f"The name {name} is taken by region {namesake.id}. If the model is already loaded, use "
            f"tensors({name!r}), or unload({name!r}) first."
        )
    if next(broker.regions({PART_LABEL: name}), None) is not None:
        raise NameTakenError(
            f"Parts of {name} are here without a manifest, so a load or a push is running or was cut short. "
            f"Wait with tensors({name!r}, timeout=...), or remove them with unload({name!r})."
        )


def _find(broker: Broker, name: str) -> Region | None:
    try:
        return broker.get(name)
    except (RegionNotFoundError, RegionFailedError):  # For a while, a failed push's removed region gives the latter.
        return None
