"""Writes a transfer's segments as JSON, without a Python step for each."""

from __future__ import annotations

import array
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InvalidRequestError

Segments = Iterable[Sequence[int]] | NDArray[np.integer[Any]]

_FORM = "Each segment must be three whole numbers: (source offset, destination offset, length)"


def encode(segments: Segments) -> bytes:
    numbers = _flatten(segments)
    if not numbers:
        raise InvalidRequestError("segments is empty. To move the whole region, leave it out.")
    return b"[%b]" % ((b"[%d,%d,%d]," * (len(numbers) // 3))[:-1] % tuple(numbers))


def _flatten(segments: Segments) -> Sequence[int]:
    if isinstance(segments, np.ndarray):
        if segments.ndim != 2 or segments.shape[1] != 3 or segments.dtype.kind not in "iu":
            raise InvalidRequestError(f"{_FORM}, but the array is {segments.dtype} of shape {segments.shape}.")
        numbers: list[int] = segments.ravel().tolist()
        return numbers
    try:
        rows = list(segments)
        if set(map(len, rows)) - {3}:
            raise TypeError(f"one is {next(row for row in rows if len(row) != 3)!r}")
        # Unlike %d, an array refuses 1.5.
        return array.array("q", list(itertools.chain.from_iterable(rows)))
    except (TypeError, OverflowError) as cause:
        raise InvalidRequestError(f"{_FORM}; {cause}.") from None
