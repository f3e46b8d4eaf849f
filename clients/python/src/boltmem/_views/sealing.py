"""Turns the arrays already handed out read-only once this process learns that their region is sealed."""

from __future__ import annotations

import weakref
from typing import Any

from numpy.typing import NDArray


class Arrays:
    """One region's writable arrays. They must keep this alive."""

    __slots__ = ("__weakref__", "_by_id")

    def __init__(self) -> None:
        self._by_id: dict[int, weakref.ref[NDArray[Any]]] = {}

    def add(self, array: NDArray[Any]) -> None:
        by_id, key = self._by_id, id(array)
        by_id[key] = weakref.ref(array, lambda _: by_id.pop(key))

    def freeze(self) -> None:
        for reference in self._by_id.copy().values():
            if (array := reference()) is not None:
                array.flags.writeable = False


_by_region: weakref.WeakValueDictionary[str, Arrays] = weakref.WeakValueDictionary()


def writable_arrays(region_id: str) -> Arrays:
    return _by_region.setdefault(region_id, Arrays())


def freeze(region_id: str) -> None:
    if (arrays := _by_region.pop(region_id, None)) is not None:
        arrays.freeze()
