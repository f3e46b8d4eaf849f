"""The prefix cache: bytes that were computed from a prompt's chunks, found again by any process in the cluster."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._arrays import values
from ._arrays.layout import whole_number
from ._cache import keys as _keys
from ._cache.entries import Entry, Hit, Reservation
from ._cache.faults import Faults
from ._cache.local import LocalStore
from ._cache.remote import RemoteStore
from ._cache.store import NewEntry, Room, Store
from ._common.deadline import checked_seconds
from ._connection.client import Client
from ._connection.streams import flat_bytes
from .errors import InvalidRequestError

__all__ = ["Entry", "Hit", "PrefixCache", "Reservation"]

# An engine is better off computing than waiting for a broker that is this slow.
_ANSWER_SECONDS = 5.0
_DEFAULT_LOOKUP_SECONDS = 10.0
_MAX_LOOKUP_SECONDS = 600
_MAX_CHUNK_TOKENS = 2**31 - 1


class PrefixCache:
    """Comes from `Broker.prefix_cache`. Any number of threads may use it.

    A broker that is dead, frozen or without a cache makes a lookup miss and a put return False. One that has restarted
    is found again. Bad arguments raise, and so does a cache whose `Broker` is closed.
    """

    def __init__(self, client: Client, identity: Mapping[str, Any], chunk_tokens: int) -> None:
        self._chunk_tokens = chunk_tokens = whole_number("chunk_tokens", chunk_tokens)
        if not 1 <= chunk_tokens <= _MAX_CHUNK_TOKENS:
            raise InvalidRequestError(f"chunk_tokens must be from 1 to {_MAX_CHUNK_TOKENS}, not {chunk_tokens}.")
        self._identity = _keys.identity_of(identity, chunk_tokens)
        self._client = client
        http = client.http_to_any_run
        http = http.with_timeout(min(http.timeout, _ANSWER_SECONDS))
        self._faults = Faults(pause_seconds=http.timeout)
        self._store: Store = (
            RemoteStore(http, self._faults.report) if client.address is None else LocalStore(client.address, http)
        )
        client.add_holder(self._store)

    @property
    def identity(self) -> str:
        """In hex, as GET /cache lists it. It covers `chunk_tokens` too."""
        return self._identity.hex()

    @property
    def chunk_tokens(self) -> int:
        return self._chunk_tokens

    def keys(self, tokens: Any, salt: bytes = b"") -> list[bytes]:
        """One for each whole chunk of a list or an array of tokens. Each covers the salt and all that is before it."""
        return _keys.chain(self._identity, salt, tokens, self._chunk_tokens)

    def lookup(self, keys: Iterable[bytes], timeout: float | None = None, *, count_tokens: bool = True) -> Hit:
        """The longest run of entries from the first key, from memory, the disk and peers.

        After `timeout` seconds, 10 by default, it gives what has arrived. Unless `count_tokens`, the hit adds nothing
        to the broker's tokens saved.
        """
        return self._lookup(keys, False, timeout, count_tokens)

    def lookup_snapshot(self, keys: Iterable[bytes], timeout: float | None = None) -> Hit:
        """Like `lookup`, but finds only the snapshot under the last key that has one."""
        return self._lookup(keys, True, timeout, True)

    def put(self, key: bytes, buffer: Any, parent: bytes | None = None, snapshot: bool = False) -> bool:
        """Copies a buffer or an array into the cache, and returns whether the broker now has an entry of that key.

        `parent` is the key before this one, whose entry must be on this node. A first chunk and a snapshot have none.
        """
        if values.is_on_cuda(buffer) and isinstance(self._store, LocalStore):
            entry = self._new_entry(key, buffer.nbytes, parent, snapshot)
            return bool(self._faults.attempt(self._store.put_from_cuda, entry, values.torch_bytes(buffer)))
        try:
            data = flat_bytes(values.bits_of(buffer) if values.is_array(buffer) else buffer)
        except TypeError:
            raise InvalidRequestError(f"An entry must be a buffer or an array, not {type(buffer).__name__}.") from None
        return bool(self._faults.attempt(self._store.put, self._new_entry(key, len(data), parent, snapshot), data))

    @contextlib.contextmanager
    def reserve(
        self, key: bytes, size: int, parent: bytes | None = None, snapshot: bool = False
    ) -> Iterator[Reservation]:
        """Like `put`, but gives an entry to fill in place. It appears if the `with` block ends without an exception."""
        entry = self._new_entry(key, size, parent, snapshot)
        room = self._faults.attempt(self._store.reserve, entry)
        reservation = Reservation(key, entry.size, room.pages if isinstance(room, Room) else None)
        try:
            yield reservation
            reservation.stored = bool(self._faults.attempt(_commit, room) if isinstance(room, Room) else room)
        finally:
            reservation._close()
            del room  # A traceback keeps this frame, which must not keep the memory.

    def clear(self, everywhere: bool = False) -> dict[str, Any]:
        """Removes this identity's entries here, or on every node, and returns the JSON of DELETE /cache.

        Unlike the other calls, it raises if the broker cannot be reached.
        """
        http = self._client.http_to_any_run
        return http.json("DELETE", "/cache", identity=self.identity, everywhere="true" if everywhere else None)

    def __reduce__(self) -> Any:
        raise TypeError("A PrefixCache cannot be pickled or copied. Pass its identity, and call prefix_cache() again.")

    def __repr__(self) -> str:
        return f"<boltmem.PrefixCache {self.identity[:12]} at {self._client.url}, {self._chunk_tokens} tokens a chunk>"

    def _lookup(self, keys: Iterable[bytes], snapshot: bool, timeout: float | None, count_tokens: bool) -> Hit:
        self._client.check_open()
        joined = _keys.joined(keys)
        seconds = _DEFAULT_LOOKUP_SECONDS if timeout is None else checked_seconds("timeout", timeout)
        if seconds > _MAX_LOOKUP_SECONDS:
            raise InvalidRequestError(f"timeout must be at most {_MAX_LOOKUP_SECONDS} seconds, not {timeout}.")
        if not joined:
            return Hit(self._client, joined, None)
        tokens = self._chunk_tokens if count_tokens else None
        found = self._faults.attempt(self._store.lookup, joined, snapshot, math.ceil(1000 * seconds), tokens)
        return Hit(self._client, joined, found)

    def _new_entry(self, key: bytes, size: int, parent: bytes | None, snapshot: bool) -> NewEntry:
        self._client.check_open()
        _keys.checked("key", key)
        if (size := whole_number("size", size)) < 1:
            raise InvalidRequestError(f"An entry must have at least 1 byte, not {size}.")
        if parent is not None and _keys.checked("parent", parent) == key:
            raise InvalidRequestError("An entry cannot be its own parent.")
        if parent is not None and snapshot:
            raise InvalidRequestError("A snapshot has no parent, since it needs no entry before it.")
        return NewEntry(self._identity, key, parent, bool(snapshot), size)


def _commit(room: Room) -> bool:
    # First, so that no view of the writer's can change what a reader may already have.
    room.protect()
    return room.commit()
