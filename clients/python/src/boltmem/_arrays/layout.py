"""Works out which bytes of a region a view covers."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, SupportsIndex

from .._common.json import Json
from ..errors import InvalidRequestError, OutOfRangeError
from . import dtypes
from .dtypes import Dtype

Shape = SupportsIndex | Iterable[SupportsIndex]

_BYTE = dtypes.resolve("uint8")


class Layout(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: Dtype

    @property
    def length(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def whole_number(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InvalidRequestError(f"{name} must be a whole number, not {value!r}.") from None


def dimensions(shape: Shape) -> tuple[int, ...]:
    return tuple(whole_number("Each dimension", size) for size in (shape if isinstance(shape, Iterable) else (shape,)))


def span(info: Json, offset: int, length: int | None) -> tuple[int, int]:
    """Checks an offset and a length in bytes. No length means the rest of the region."""
    size = info["size"]
    offset = whole_number("offset", offset)
    if not 0 <= offset <= size:
        raise OutOfRangeError(f"Offset {offset} is outside {_ref(info)}, which has {size} bytes.")
    length = size - offset if length is None else whole_number("length", length)
    if not 0 <= length <= size - offset:
        raise OutOfRangeError(f"{length} bytes at offset {offset} do not fit {_ref(info)}, which has {size}.")
    return offset, length


def resolve(info: Json, offset: int, shape: Shape | None, dtype: object) -> Layout:
    """What is left out comes from the region's description. Failing that, the view is flat and runs to the end."""
    if shape is None and dtype is None and type(offset) is int and offset == 0 and info.get("dtype") is None:
        return Layout(0, (info["size"],), _BYTE)
    element = dtypes.resolve((info.get("dtype") or "uint8") if dtype is None else dtype)
    offset, rest = span(info, offset, None)
    if shape is None:
        described = offset == 0 and element.name == info.get("dtype") and info.get("shape") is not None
        shape = info["shape"] if described else -1
    sizes = dimensions(shape)
    if sizes.count(-1) > 1 or any(size < -1 for size in sizes):
        raise InvalidRequestError(f"A shape has no negative dimension but for one -1, so {sizes} is not one.")
    if -1 in sizes:
        step = -math.prod(sizes) * element.itemsize
        if step == 0 or rest % step:
            raise InvalidRequestError(
                f"The {rest} bytes after offset {offset} do not divide into shape {sizes} of {element.name}. "
                "Give the whole shape."
            )
        sizes = tuple(rest // step if size == -1 else size for size in sizes)
    layout = Layout(offset, sizes, element)
    span(info, offset, layout.length)
    return layout


def _ref(info: Json) -> str:
    return f"{info.get('kind', 'region')} {info.get('name') or info['id']}"
