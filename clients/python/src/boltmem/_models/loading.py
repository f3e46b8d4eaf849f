"""Loads a model once, whoever else is doing the same, and unloads it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from .._core.broker import CoreBroker
from .._formats import manifest
from .._formats.manifest import PART_LABEL, PREPARED_FROM_LABEL
from ..broadcast import Broadcast
from ..errors import BoltmemError, NameTakenError, NoRoomError, RegionNotFoundError
from ..weights import Weights, open_weights
from . import catalog, checkpoint, publishing
from .locating import Located
from .publishing import Content

Progress = Callable[[Broadcast], object]

_ATTEMPTS = 5


def load_safetensors(broker: CoreBroker, path: str | os.PathLike[str], name: str) -> Weights:
    publishing.check_local(broker)
    publishing.check_name(name)
    shards = checkpoint.read_headers(checkpoint.resolved(path))
    return publishing.publish(broker, publishing.of_shards(name, shards, {}, {}))


def load_model(broker: CoreBroker, locate: Callable[[], Located], replace: bool, progress: Progress | None) -> Weights:
    """Whoever takes the name first loads the model. The others look again, and so wait for that one."""
    publishing.check_local(broker)
    for _ in range(_ATTEMPTS - 1):
        located = locate()
        try:
            return _open(broker, located, replace, progress)
        except (NameTakenError, NoRoomError):
            if located.disk is None or not _was_overtaken(broker, located):
                raise
    return _open(broker, locate(), replace, progress)


def _was_overtaken(broker: CoreBroker, located: Located) -> bool:
    return any(
        entry["name"] == located.name and entry not in located.to_replace
        for entry in catalog.here(broker._client, located.name)
    )


def _open(broker: CoreBroker, located: Located, replace: bool, progress: Progress | None) -> Weights:
    if located.node == broker._client.node:
        return open_weights(broker, located.name, 0)
    if (disk := located.disk) is not None:
        content = publishing.of_shards(located.name, disk.shards, disk.read_files(), located.labels)
        if replace:
            unload_replaced(broker, content, located)
        return publishing.publish(broker, content)
    if located.node is None:
        raise only_prepared(located.name)
    return fetch(broker, located.name, located.node, replace, progress)


def only_prepared(name: str) -> RegionNotFoundError:
    return RegionNotFoundError(
        f"Model {name} is loaded only as an engine prepared it, for another version, other options or another rank. "
        "Load it from its files again, on any node."
    )


def unload_replaced(broker: CoreBroker, content: Content, located: Located) -> None:
    """Unloads what is to be replaced, but only once nothing else would stop the load."""
    publishing.check_names(broker, content)
    catalog.check_room(broker._client, located.name, content.sizes(), located.to_replace)
    # By id, so that a second caller with the same aim does not delete what the first has loaded since.
    for entry in located.to_replace:
        delete_regions(broker, entry["regions"])
    stub = publishing.find(broker, located.name)
    if stub is not None and not catalog.here(broker._client, located.name):
        manifest.check_is_manifest(stub)
        stub.delete()


def delete_regions(broker: CoreBroker, regions: list[dict[str, str]]) -> None:
    for region in reversed(regions):
        with contextlib.suppress(RegionNotFoundError):
            broker.delete(region["id"])


def fetch(broker: CoreBroker, name: str, node: str, replace: bool, progress: Progress | None) -> Weights:
    pull = broker.pull_model(name, node, replace=replace)
    try:
        pull.wait(progress=progress)
    except BaseException:
        with contextlib.suppress(BoltmemError):
            pull.cancel()
        raise
    return open_weights(broker, name, 0)


def unload(broker: CoreBroker, ref: str) -> None:
    name = catalog.name_of(broker._client, ref)
    publishing.check_name(name)
    regions = [*broker.regions({PART_LABEL: name}), *broker.regions({PREPARED_FROM_LABEL: name})]
    if (whole := publishing.find(broker, name)) is not None:
        manifest.check_is_manifest(whole)
        regions.insert(0, whole)
    if not regions:
        raise RegionNotFoundError(f"There is no model {name} to unload, nor any part of one.")
    for region in regions:
        with contextlib.suppress(RegionNotFoundError):
            region.delete()
