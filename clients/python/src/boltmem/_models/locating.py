"""Works out which model a source stands for, and where it is to be had. It changes nothing in the broker."""

from __future__ import annotations

import functools
import os
import warnings
from typing import NamedTuple

from .._common.json import Json, given
from .._core.broker import CoreBroker
from .._formats import manifest
from ..errors import InvalidRequestError, InvalidWeightsError, NameTakenError, RegionNotFoundError
from ..weights import open_weights
from . import catalog, checkpoint, filling, hub, on_disk, publishing
from .on_disk import OnDisk

_LABELS = {
    "source": "boltmem.source",
    "sourceNode": "boltmem.source-node",
    "sourceVersion": "boltmem.source-version",
    "commit": "boltmem.commit",
}


class Located(NamedTuple):
    name: str
    labels: dict[str, str]
    """Its source and that source's version, as its first loader recorded them."""
    disk: OnDisk | None
    node: str | None
    """A node that has it as it was loaded: this one, if possible."""
    to_replace: list[Json]
    """What must be unloaded first, as the caller has allowed."""


def locate(
    broker: CoreBroker,
    source: str | os.PathLike[str],
    name: str | None,
    revision: str | None,
    *,
    replace: bool,
    any_name: bool = False,
    must_fit: bool = True,
) -> Located:
    """Tries this machine's disk, its broker, the peers and the hub.

    `any_name` takes a copy under whatever name a user gave it. `must_fit` refuses a download that has no room here.
    """
    client = broker._client
    path = checkpoint.resolved(source)
    ref = os.fspath(source)
    if os.path.lexists(path):
        return _name(broker, on_disk.read(path), name, replace=replace, any_name=any_name)
    is_hub_id = isinstance(source, str) and hub.is_id(ref)
    # To replace a hub's model is to ask for its newest commit.
    wants_newest = is_hub_id and replace and "/" in ref
    disk = None
    if "/" in ref or not catalog.here(client, ref):
        disk = hub.cached(ref, revision) if is_hub_id and not wants_newest else None
    if disk is None and not wants_newest and (found := _loaded(broker, ref, name, revision, replace)) is not None:
        return found
    if disk is None and is_hub_id:
        replaced = catalog.here(client, name or ref) if replace else []
        check_room = functools.partial(catalog.check_room, client, ref, without=replaced)
        disk = hub.download(ref, revision, check_room if must_fit else lambda sizes: None)
    if disk is None:
        raise InvalidWeightsError(f"{ref} is not a path here, no node has a model of that name, and it is no hub id.")
    return _name(broker, disk, name, replace=replace, any_name=any_name)


def _loaded(broker: CoreBroker, ref: str, name: str | None, revision: str | None, replace: bool) -> Located | None:
    def usable(entries: list[Json]) -> list[Json]:
        whole = [
            entry
            for entry in entries
            if entry["state"] == "whole" and name in (None, catalog.original_name(entry))
            if revision in (None, entry["commit"]) or (revision == "main" and entry["commit"])
        ]
        return [entry for entry in whole if entry["preparedFrom"] is None] or whole

    client = broker._client
    names = {catalog.original_name(entry) for entry in catalog.here(client, ref)}
    local = usable([entry for each in names for entry in catalog.settled(client, each)])
    if local and (disk := _files_still_here(client.node, local[0])) is not None:
        return _name(broker, disk, catalog.original_name(local[0]), replace=replace, any_name=False)
    if local and local[0]["preparedFrom"] is None:
        return _of_entry(local[0], None)
    elsewhere = usable(catalog.listed(client, ref, None))
    if local:  # Only prepared copies. A peer may have what they were made from.
        return _of_entry(next((entry for entry in elsewhere if _same_source(entry, local[0])), local[0]), None)
    for other in elsewhere[1:]:
        if not _same_source(elsewhere[0], other) and not _same_checksums(broker, elsewhere[0], other):
            raise NameTakenError(
                f"Nodes {elsewhere[0]['node']} and {other['node']} have different models under {ref}. On the one that "
                f"has the right model, run: boltmem push {ref} --all --replace"
            )
    return _of_entry(elsewhere[0], None) if elsewhere else None


def _files_still_here(node: str, entry: Json) -> OnDisk | None:
    """They may have been retrained. A model does not need its files, so it is no matter if they have gone."""
    if entry["sourceNode"] != node or not os.path.isabs(entry["source"] or ""):
        return None
    try:
        with warnings.catch_warnings():  # Its loader was told.
            warnings.simplefilter("ignore")
            return on_disk.read(entry["source"])
    except InvalidWeightsError:
        return None


def _name(broker: CoreBroker, disk: OnDisk, name: str | None, *, replace: bool, any_name: bool) -> Located:
    client = broker._client
    names = [name] if name else _default_names(broker, disk, any_name)
    for each in names:
        entries = catalog.settled(client, each)
        mine = {"source": disk.source, "sourceNode": client.node, "sourceVersion": disk.version, "commit": disk.commit}
        free = Located(each, _labels(mine), disk, None, entries)
        if not entries:
            return free
        theirs = entries[0]
        if theirs["state"] == "whole" and (_same_source(theirs, mine) or _same_bytes(broker, theirs, disk)):
            return _of_entry(theirs, disk)
        if each == names[-1] or theirs["source"] in (None, disk.source):
            break
    if replace:
        return free
    if theirs["state"] != "whole":
        cause = f"Parts of {each} are here without a manifest"
    elif theirs["source"] == disk.source:
        cause = f"{disk.source} has changed since it was loaded as {each}"
    else:
        cause = f"Other weights or files are loaded as {each}" + (
            f", from {theirs['source']}" if theirs["source"] else ""
        )
    raise NameTakenError(f"{cause}. Use --replace (replace=True) to load it in that one's place, or give another name.")


def _default_names(broker: CoreBroker, disk: OnDisk, any_name: bool) -> list[str]:
    """A source keeps the name that it has, also once the model that had its first choice has gone."""
    loaded = [entry for entry in catalog.here(broker._client) if entry["source"] == disk.source]
    if any_name and (current := [entry for entry in loaded if entry["sourceVersion"] == disk.version]):
        return [catalog.original_name(current[0])]
    names = disk.default_names()
    return [name for name in names if name in map(catalog.original_name, loaded)][:1] or names


def _labels(entry: Json) -> dict[str, str]:
    return given(**{label: entry[field] for field, label in _LABELS.items()})


def _of_entry(entry: Json, disk: OnDisk | None) -> Located:
    node = None if entry["preparedFrom"] else entry["node"]
    return Located(catalog.original_name(entry), _labels(entry), disk, node, [])


def _same_source(one: Json, other: Json) -> bool:
    """Two machines can have other bytes under one path, size and time, and one commit's files with other times."""
    same_version = one["sourceVersion"] and one["sourceVersion"] == other["sourceVersion"]
    if one["sourceNode"] == other["sourceNode"]:
        return bool(one["source"] == other["source"] and same_version)
    same_commit = one["commit"] and one["commit"] == other["commit"]
    return bool(_is_prepared(one, other) and one["source"] == other["source"] and (same_version or same_commit))


def _is_prepared(*entries: Json) -> bool:
    """If so, there are no bytes to compare."""
    return any(entry.get("preparedFrom") for entry in entries)


def _same_checksums(broker: CoreBroker, *entries: Json) -> bool:
    if _is_prepared(*entries):
        return False
    one, other = (
        {
            region["name"].removeprefix(entry["name"]): broker.get(region["id"], node=entry["node"]).checksum()
            for region in entry["regions"]
            if region["name"] != entry["name"] or entries[0]["name"] == entries[1]["name"]
        }
        for entry in entries
    )
    return one == other


def _same_bytes(broker: CoreBroker, entry: Json, disk: OnDisk) -> bool:
    """A copy of the folder has other times, but is the same model."""
    if _is_prepared(entry):
        return False
    try:
        with open_weights(broker, entry["name"], 0) as loaded:
            parts = publishing.of_shards(loaded.name, disk.shards, {}, {}).parts
            return (
                manifest.encode(parts) == manifest.encode(loaded._parts)
                and loaded.files == disk.read_files()
                and all(map(filling.matches, (region.memoryview() for region in loaded._regions), disk.shards, parts))
            )
    except (RegionNotFoundError, InvalidRequestError):
        return False
