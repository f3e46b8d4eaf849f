"""Writes a transfer's segments as JSON, without a Python step for each."""

from __future__ import annotations

import array
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidRequestError

Segments = Iterable[Sequence[int]] | NDArray[np.integer[Any]]

_MIN_FOR_NUMPY = 1024
_BLOCK_ROWS = 2048  # Few enough for the cache.
_GROUP = np.uint64(10_000)
_FORM = "Each segment must be three whole numbers: (source offset, destination offset, length)"


def encode(segments: Segments) -> bytes:
    numbers = _flatten(segments)
    if not len(numbers):
        raise InvalidRequestError("segments is empty. To move the whole region, leave it out.")
    if len(numbers) >= _MIN_FOR_NUMPY and (table := np.asarray(numbers)).min() >= 0:
        rows = table.reshape(-1, 3)
        blocks = (rows[start : start + _BLOCK_ROWS].astype(np.uint64) for start in range(0, len(rows), _BLOCK_ROWS))
        return b"[%b]" % b",".join(map(_encode_by_column, blocks))
    return b"[%b]" % ((b"[%d,%d,%d]," * (len(numbers) // 3))[:-1] % tuple(numbers.tolist()))


def _encode_by_column(rows: NDArray[np.uint64]) -> bytes:
    """Writes four digits of every number at a time into cells of one width, and then drops the padding."""
    groups = (len(str(rows.max())) + 3) // 4
    cells = np.empty((len(rows), 3, groups + 1), np.uint32)
    cells[:, :, groups] = np.frombuffer(b",   ,   ],[ ", np.uint32)
    for group in reversed(range(groups)):
        higher = rows // _GROUP
        index = (rows - higher * _GROUP + (higher > 0) * _GROUP).astype(np.intp)
        cells[:, :, group] = _digit_groups(last=group == groups - 1)[index]
        rows = higher
    return b"[%b" % cells.tobytes().translate(None, b" ")[:-2]


@functools.cache
def _digit_groups(*, last: bool) -> NDArray[np.uint32]:
    """Each group as it starts a number, and then each as it follows other digits."""
    leading = [b"%4d" % number if number or last else b"    " for number in range(_GROUP)]
    return np.frombuffer(b"".join(leading + [b"%04d" % number for number in range(_GROUP)]), np.uint32)


def _flatten(segments: Segments) -> NDArray[np.integer[Any]] | array.array[int]:
    if isinstance(segments, np.ndarray):
        if segments.ndim != 2 or segments.shape[1] != 3 or segments.dtype.kind not in "iu":
            raise InvalidRequestError(f"{_FORM}, but the array is {segments.dtype} of shape {segments.shape}.")
        return segments.ravel()
    try:
        rows = list(segments)
        if set(map(len, rows)) - {3}:
            raise TypeError(f"one is {next(row for row in rows if len(row) != 3)!r}")
        # Unlike %d, an array refuses 1.5.
        return array.array("q", list(itertools.chain.from_iterable(rows)))
    except (TypeError, OverflowError) as cause:
        raise InvalidRequestError(f"{_FORM}; {cause}.") from None
