"""MLX arrays over a region."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import extras
from .._arrays.layout import Layout
from ..errors import CannotShareError, InvalidRequestError
from .source import AnySource

_PAGE_BYTES = 16 << 10
_MAX_DIMENSION = 2**31 - 1

Guards = dict[tuple[Layout, bool], Any]
"""A second reference to each array's memory. Without one, MLX may reuse that memory for a result."""


def share(source: AnySource, guards: Guards) -> Any:
    mx = extras.load("mlx.core")
    layout = source.layout
    dtype = _checked_dtype(mx, layout)
    if layout.length == 0:
        return mx.zeros(layout.shape, dtype)
    key = layout, source.sealed
    guard = guards[key] if key in guards else guards.setdefault(key, _wrap(mx, source))
    array = guard.view(dtype) if guard.dtype != dtype else guard.reshape(layout.shape)
    mx.eval(array)
    # In-place syntax rebinds `array`, so it does not count as a reference of its own.
    weakref.finalize(array, lambda _: None, guard)
    return array


def adopt(values: NDArray[Any], layout: Layout) -> Any:
    mx = extras.load("mlx.core")
    dtype = _checked_dtype(mx, layout)
    # Left to itself, MLX narrows float64 to float32.
    return mx.array(values, dtype=dtype) if layout.dtype.dlpack_code is None else mx.array(values).view(dtype)


def _checked_dtype(mx: Any, layout: Layout) -> Any:
    if any(size > _MAX_DIMENSION for size in layout.shape):
        raise InvalidRequestError(f"MLX allows {_MAX_DIMENSION} elements a dimension, but shape is {layout.shape}.")
    return extras.dtype_in(mx, layout.dtype)


def _wrap(mx: Any, source: AnySource) -> Any:
    """Metal wraps whole pages, which a region always owns. A view that starts or ends within one is a slice of them."""
    layout = source.layout
    if layout.dtype.name == "float64":
        raise CannotShareError("MLX cannot share float64. Pass copy=True for a copy.")
    before, after = layout.offset % _PAGE_BYTES, -(layout.offset + layout.length) % _PAGE_BYTES
    itemsize = layout.dtype.itemsize
    if (before + layout.length + after) // itemsize > _MAX_DIMENSION:
        if before:
            raise CannotShareError(
                f"MLX shares a view this large only at an offset that is a multiple of {_PAGE_BYTES}."
            )
        after = 0
    pages = source.unflagged_bytes(before, after).view(layout.dtype.carrier)
    try:
        if before or after:
            first = before // itemsize
            array = mx.asarray(pages, copy=False)[first : first + layout.length // itemsize].reshape(layout.shape)
        else:
            array = mx.asarray(pages.reshape(layout.shape), copy=False)
        mx.eval(array)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise CannotShareError(
            f"MLX {mx.__version__} cannot share this memory; that takes Metal and MLX 0.32.1 or later. "
            "Pass copy=True for a copy."
        ) from cause
    if np.asarray(array).ctypes.data != pages.ctypes.data + before:
        raise CannotShareError(f"MLX {mx.__version__} copied the memory instead of sharing it. Pass copy=True.")
    return array
