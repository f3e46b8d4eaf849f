"""The cache of a broker whose memory is out of reach. Entries are uploaded and downloaded over REST."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from .._common.json import Json, encode
from .._connection.http import JSON_HEADERS, Http
from .._connection.streams import CHUNK_BYTES
from .._local.mapping import Bytes
from .._views.source import OwnSource
from ..errors import BoltmemError, BrokerUnreachableError, NotFoundError
from .keys import KEY_BYTES, key_at
from .store import Found, NewEntry, Room, private_pages

# As many as fit the broker's limit on a request's body.
_KEYS_PER_REQUEST = 3800


class RemoteStore:
    def __init__(self, http: Http, report: Callable[[BoltmemError], None]) -> None:
        """`report` hears of a failure that only shortens a hit."""
        self._http = http
        self._report = report

    def lookup(self, keys: bytes, snapshot: bool, timeout_ms: int, chunk_tokens: int | None) -> Found | None:
        deadline = time.monotonic() + timeout_ms / 1000
        names = [key_at(keys, index).hex() for index in range(len(keys) // KEY_BYTES)]
        starts = range(0, len(names), _KEYS_PER_REQUEST)
        first = 0
        entries: list[tuple[Json, Bytes]] = []
        try:
            for start in reversed(starts) if snapshot else starts:
                reply = self._ask(names[start : start + _KEYS_PER_REQUEST], snapshot, deadline, chunk_tokens)
                for entry in reply["entries"]:
                    pages = self._download(entry["key"], snapshot, entry["size"], deadline + self._http.timeout)
                    if pages is None:
                        break
                    entries.append((entry, pages))
                if snapshot and entries:
                    first = start + reply["first"]
                    break
                if not snapshot and len(entries) < start + _KEYS_PER_REQUEST:
                    break
        except BoltmemError as failure:
            if not entries:
                raise
            self._report(failure)
        if not entries:
            return None
        sizes, sources = [entry["size"] for entry, _ in entries], [entry["source"] for entry, _ in entries]
        return Found(first, sizes, sources, lambda index, layout: OwnSource(entries[index][1], layout, None))

    def put(self, entry: NewEntry, data: memoryview) -> bool:
        query = {
            "identity": entry.identity.hex(),
            "parent": None if entry.parent is None else entry.parent.hex(),
            "snapshot": "true" if entry.snapshot else None,
        }
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(entry.size)}
        # The socket's timeout covers a whole send, so a long one would run out while making progress.
        pieces = (data[start : start + CHUNK_BYTES] for start in range(0, entry.size, CHUNK_BYTES))
        with self._http.exchange("PUT", f"/cache/entries/{entry.key.hex()}", query, pieces, headers) as response:
            return bool(self._http.read_json(response)["stored"])

    def reserve(self, entry: NewEntry) -> Room:
        pages = private_pages(entry.size)
        return Room(pages, commit=lambda: self.put(entry, pages[: entry.size].data), protect=lambda: None)

    def close(self) -> None:
        self._http.close()

    def _ask(self, names: list[str], snapshot: bool, deadline: float, chunk_tokens: int | None) -> Json:
        wait = max(0.0, deadline - time.monotonic())
        request = {
            "keys": names,
            "snapshot": snapshot,
            "timeoutMs": math.floor(1000 * wait),
            "chunkTokens": chunk_tokens,
            "pinMs": 0,
        }
        with self._http.exchange("POST", "/cache/lookup", {}, encode(request), JSON_HEADERS, wait=wait) as response:
            return self._http.read_json(response)

    def _download(self, name: str, snapshot: bool, size: int, deadline: float) -> Bytes | None:
        """None if the entry has gone since the lookup, or the time is up."""
        http = self._http
        try:
            with http.exchange("GET", f"/cache/entries/{name}", {"snapshot": "true" if snapshot else None}) as response:
                if response.length != size:
                    return None  # It has been evicted, and put again with another size.
                pages = private_pages(size)
                unfilled = pages[:size].data
                while unfilled:
                    if time.monotonic() > deadline:
                        return None
                    with http.explaining():
                        count = response.readinto(unfilled[:CHUNK_BYTES])
                    if count == 0:
                        raise BrokerUnreachableError(f"The download of an entry ended {len(unfilled)} bytes early.")
                    unfilled = unfilled[count:]
                return pages
        except NotFoundError:
            return None
