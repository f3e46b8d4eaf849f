"""Turns the arrays already handed out read-only once this process learns that their region is sealed."""

from __future__ import annotations

import weakref
from typing import Any

from numpy.typing import NDArray

Arrays = weakref.WeakValueDictionary[int, NDArray[Any]]

_by_region: weakref.WeakValueDictionary[str, Arrays] = weakref.WeakValueDictionary()


def writable_arrays(region_id: str) -> Arrays:
    """The region's arrays, by `id`. They must keep this collection alive."""
    return _by_region.setdefault(region_id, weakref.WeakValueDictionary())


def freeze(region_id: str) -> None:
    arrays = _by_region.pop(region_id, None)
    for reference in arrays.valuerefs() if arrays is not None else ():
        if (array := reference()) is not None:
            array.flags.writeable = False
