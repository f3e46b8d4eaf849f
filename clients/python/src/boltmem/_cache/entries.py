"""The entries that a lookup finds, and the one that a writer fills."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, overload

from .._arrays.layout import Layout
from .._connection.client import Client
from .._local.mapping import Bytes
from .._views import sealing
from .._views.mlx import Guards
from .._views.source import AnySource, OwnSource
from .._views.viewable import Viewable
from ..errors import ClosedError
from .keys import key_at
from .store import Found, private_pages


class _Entry(Viewable):
    def __init__(self, key: bytes, size: int) -> None:
        self.key = key
        self.size = size
        # Without the key, which reveals a prompt and must stay out of errors and logs.
        self._info = {"kind": "the", "name": "cache entry", "size": size}

    def __reduce__(self) -> Any:
        raise TypeError("A cache entry cannot be pickled or copied. Pass its key, and look that up.")


class Entry(_Entry):
    """Has the views of a sealed `Region`. `source` is "memory", "disk" or the name of the peer that it came from."""

    def __init__(self, hit: Hit, index: int, key: bytes, size: int, source: str) -> None:
        super().__init__(key, size)
        self.source = source
        self._hit = hit
        self._index = index

    def __repr__(self) -> str:
        return f"<boltmem.cache.Entry of {self.size} bytes from {self.source}>"

    def _source(self, layout: Layout) -> AnySource:
        return self._hit._open().bytes_of(self._index, layout)

    def _guards(self) -> Guards:
        return self._hit._mlx_guards.setdefault(self._index, {})

    def _pin(self) -> None:
        self._hit._client.pinned.add(self._hit)
        self._hit._client.add_holder(self._hit)


class Hit(Sequence[Entry]):
    """The entries of a lookup, which stay pinned until it is closed and their last view has gone.

    `chunks` is how many of the keys it covers. A miss has no entries, and is false.
    """

    def __init__(self, client: Client, keys: bytes, found: Found | None) -> None:
        self._client = client
        self._keys = keys
        self._found = found
        self._first, self._sizes, self._sources = (0, (), ()) if found is None else found[:3]
        self._mlx_guards: dict[int, Guards] = {}
        self.chunks = self._first + len(self._sizes)

    def __len__(self) -> int:
        return len(self._sizes)

    @overload
    def __getitem__(self, index: int) -> Entry: ...

    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...

    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"The hit has {len(self)} entries, so there is none at {index}.") from None
        return list(map(self._entry, chosen)) if isinstance(chosen, range) else self._entry(chosen)

    def __iter__(self) -> Iterator[Entry]:
        return map(self._entry, range(len(self)))

    def close(self) -> None:
        self._mlx_guards.clear()
        self._client.pinned.discard(self)
        self._found = None

    def __enter__(self) -> Hit:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("A Hit cannot be pickled or copied. Pass its keys, and look those up.")

    def __repr__(self) -> str:
        return f"<boltmem.cache.Hit of {len(self)} entries, covering {self.chunks} chunks>"

    def _entry(self, index: int) -> Entry:
        return Entry(self, index, key_at(self._keys, self._first + index), self._sizes[index], self._sources[index])

    def _open(self) -> Found:
        found = self._found
        self._client.check_open()
        if found is None:
            raise ClosedError("This hit is closed. Make views inside its `with` block; they stay valid after it.")
        return found


class Reservation(_Entry):
    """An entry to fill, with the views of a writable `Region`. Its bytes are not zeroed.

    `wanted` is False if the broker has it already or will not take it; filling it is then harmless, and may be skipped.
    After the `with` block, `stored` says whether the broker has it.
    """

    def __init__(self, key: bytes, size: int, pages: Bytes | None) -> None:
        super().__init__(key, size)
        self.wanted = pages is not None
        self.stored = False
        self._pages = pages
        self._closed = False
        self._arrays = sealing.Arrays()
        self._mlx_guards: Guards = {}

    def __repr__(self) -> str:
        return f"<boltmem.cache.Reservation of {self.size} bytes{', closed' * self._closed}>"

    def _close(self) -> None:
        self._closed = True
        self._arrays.freeze()
        self._mlx_guards.clear()
        self._pages = None

    def _source(self, layout: Layout) -> OwnSource:
        if self._closed:
            raise ClosedError("This entry's `with` block has ended. Look it up to read it.")
        if self._pages is None:
            self._pages = private_pages(self.size)
        return OwnSource(self._pages, layout, self._arrays)

    def _guards(self) -> Guards:
        return self._mlx_guards

    def _pin(self) -> None:
        """The `with` block keeps this alive until it is closed."""
