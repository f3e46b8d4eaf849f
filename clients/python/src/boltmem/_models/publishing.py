"""Makes a model's regions, all or none."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from .._core.broker import CoreBroker
from .._formats import manifest, small_files
from .._formats.manifest import FILES_LABEL, PART_LABEL, PREPARED_FROM_LABEL, Part
from .._formats.safetensors import Shard
from ..errors import (
    BoltmemError,
    InvalidRequestError,
    NameTakenError,
    NoRoomError,
    NotFoundError,
    NotLocalError,
    RegionFailedError,
    RegionNotFoundError,
)
from ..region import Region
from ..weights import Weights
from . import catalog, filling

_MAX_NAME_LENGTH = 200


class Content(NamedTuple):
    name: str
    parts: list[Part]
    fill: Callable[[memoryview, int], object]
    """Writes every byte of the part that has this number."""
    files: Mapping[str, bytes]
    labels: Mapping[str, str]

    def documents(self) -> dict[str, bytes]:
        """The regions that are not parts, with the manifest last."""
        packed = {f"{self.name}:files": small_files.pack(self.files)} if self.files else {}
        return packed | {self.name: manifest.encode(self.parts)}

    def sizes(self) -> list[int]:
        return [part.size for part in self.parts] + [len(document) for document in self.documents().values()]


def of_shards(name: str, shards: list[Shard], files: Mapping[str, bytes], labels: Mapping[str, str]) -> Content:
    parts = [manifest.plan(name, number, shard.metadata, shard.tensors) for number, shard in enumerate(shards)]
    return Content(name, parts, lambda memory, n: filling.fill(memory, shards[n], parts[n]), files, labels)


def check_local(broker: CoreBroker) -> None:
    if not broker.local:
        raise NotLocalError(
            f"Loading writes to shared memory, but the broker at {broker.url} is reached over HTTP only. "
            "Load on its machine, or on a peer and then push_to_all."
        )


def check_name(name: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"(?!r_)[A-Za-z0-9._:-]+", name):
        raise InvalidRequestError(
            f"A model's name has only letters, digits and ._:- and does not start with r_, so {name!r} is not one."
        )


def check_names(broker: CoreBroker, content: Content) -> None:
    """Refuses what not even replacing the model of that name would fix."""
    names = [part.name for part in content.parts] + [f"{content.name}:files"] * bool(content.files)
    if len(longest := max(names, key=len)) > _MAX_NAME_LENGTH:
        raise InvalidRequestError(f"The name is too long: {longest} has over {_MAX_NAME_LENGTH} characters.")
    if (existing := find(broker, content.name)) is not None and (whole := existing.labels.get(PART_LABEL)):
        raise NameTakenError(f"The name {content.name} is that of a part of the model {whole}. Choose another name.")
    for name in names:
        if (existing := find(broker, name)) is not None and existing.labels.get(PART_LABEL) != content.name:
            raise NameTakenError(
                f"A part of {content.name} must be named {name}, which another model or region is. Choose another name."
            )


def publish(broker: CoreBroker, content: Content) -> Weights:
    check_names(broker, content)
    _check_free(broker, content.name)
    documents = content.documents()
    sizes = [part.size for part in content.parts] + list(map(len, documents.values()))
    advice = None
    with contextlib.suppress(NotFoundError):  # A broker of the first release cannot say.
        answer = catalog.room(broker._client, content.name, sizes)
        if not answer["fits"]:
            raise NoRoomError(answer["advice"])
        advice = answer["advice"]
    made: list[Region] = []
    try:
        _make(broker, content, documents, made)
    except BaseException as failure:
        for region in reversed(made):
            with contextlib.suppress(BoltmemError):  # The first error says more.
                region.delete()
        if isinstance(failure, NoRoomError) and advice:
            raise NoRoomError(advice) from None
        raise
    whole = made.pop()
    whole.close()
    files = made.pop() if content.files else None
    return Weights(content.name, content.parts, made, files, whole.labels)


def _make(broker: CoreBroker, content: Content, documents: dict[str, bytes], made: list[Region]) -> None:
    # What a cut-short fetch leaves of a prepared copy must still go with its original.
    of_part = {PART_LABEL: content.name} | {k: v for k, v in content.labels.items() if k == PREPARED_FROM_LABEL}
    of_manifest = {**content.labels, **({FILES_LABEL: "true"} if content.files else {})}
    # All the parts first, so that a model too large fails before a long read.
    for part in content.parts:
        made.append(broker.create(part.size, name=part.name, labels=of_part, zeroed=False))
    for number, region in enumerate(made):
        with region.memoryview() as memory:
            content.fill(memory, number)
        region.seal()
    for name, document in documents.items():
        made.append(broker.create(len(document), name=name, labels=of_manifest if name == content.name else of_part))
        made[-1].memoryview()[:] = document
        made[-1].seal()
    made[-1].keep(*made[:-1])


def _check_free(broker: CoreBroker, name: str) -> None:
    if (existing := find(broker, name)) is not None:
        raise NameTakenError(
            f"The name {name} is taken by region {existing.id}. If the model is already loaded, use "
            f"tensors({name!r}), or unload({name!r}) first."
        )
    if next(broker.regions({PART_LABEL: name}), None) is not None:
        raise NameTakenError(
            f"Parts of {name} are here without a manifest, so a load or a push is running or was cut short. "
            f"Wait with tensors({name!r}, timeout=...), or remove them with unload({name!r})."
        )


def find(broker: CoreBroker, name: str) -> Region | None:
    try:
        return broker.get(name)
    except (RegionNotFoundError, RegionFailedError):  # For a while, a failed push's removed region gives the latter.
        return None
