"""Asks the broker which models there are, and whether another fits. An entry is one of GET /models."""

from __future__ import annotations

import time
from collections.abc import Iterable

from .._common.json import Json
from .._connection.client import Client
from ..errors import DeadlineError, NoRoomError, RegionNotFoundError

_POLL_SECONDS = 0.05
_ARRIVAL_SECONDS = 3600
# Between two regions of a push, its parts look as if they had been left behind.
_PAUSE_SECONDS = 2


def listed(client: Client, ref: str | None, node: str | None) -> list[Json]:
    return list(client.http.json("GET", "/models", name=ref, node=node)["models"])


def here(client: Client, ref: str | None = None) -> list[Json]:
    return listed(client, ref, client.node)


def original_name(entry: Json) -> str:
    return str(entry["preparedFrom"] or entry["name"])


def settled(client: Client, name: str) -> list[Json]:
    """This node's model and then its prepared copies, once whoever is bringing that model has finished or failed."""
    start = last_arriving = time.monotonic()
    while True:
        entries = here(client, name)
        state = next((entry["state"] for entry in entries if entry["name"] == name), "whole")
        now = time.monotonic()
        last_arriving = now if state == "arriving" else last_arriving
        if state == "whole" or now - last_arriving > _PAUSE_SECONDS:
            return entries
        if now - start > _ARRIVAL_SECONDS:
            raise DeadlineError(f"Model {name} is still arriving after {_ARRIVAL_SECONDS} s. See GET /holds.")
        time.sleep(_POLL_SECONDS)


def name_of(client: Client, ref: str, timeout: float = 0) -> str:
    """Waits for a hub id to have a name here. Anything else is a name already."""
    if not isinstance(ref, str) or "/" not in ref:
        return ref
    end = time.monotonic() + timeout
    while not (entries := here(client, ref)):
        if time.monotonic() >= end:
            raise RegionNotFoundError(f"Node {client.node} has no model that was loaded from {ref}.")
        time.sleep(_POLL_SECONDS)
    return original_name(entries[0])


def room(client: Client, name: str, sizes: list[int], without: Iterable[Json] = ()) -> Json:
    client.await_releases()
    request = {"name": name, "sizes": sizes, "without": [entry["name"] for entry in without]}
    return client.http.json("POST", "/models/room", request)


def check_room(client: Client, name: str, sizes: list[int], without: Iterable[Json] = ()) -> None:
    if not (answer := room(client, name, sizes, without))["fits"]:
        raise NoRoomError(answer["advice"])
