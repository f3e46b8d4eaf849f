"""The element types, by the names that the broker uses."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple

import numpy as np

from ..errors import InvalidRequestError


class Dtype(NamedTuple):
    name: str
    carrier: np.dtype[Any]
    """The type itself, or for one that numpy lacks, the unsigned integer of its size."""
    dlpack_code: int | None = None
    """Set for the types that numpy lacks."""

    @property
    def itemsize(self) -> int:
        return self.carrier.itemsize

    def for_numpy(self) -> np.dtype[Any]:
        if self.dlpack_code is None:
            return self.carrier
        try:
            scalar: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), self.name)
        except (ImportError, AttributeError):
            raise InvalidRequestError(
                f'numpy has no {self.name}. Install ml_dtypes, or pass dtype="{self.carrier}" for the raw bits.'
            ) from None
        return np.dtype(scalar)


_NUMPY_NAMES = ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_NUMPY_FLOAT_NAMES = ("float16", "float32", "float64", "complex64", "complex128")
_BY_NAME = {
    dtype.name: dtype
    for dtype in (
        *(Dtype(name, np.dtype(name)) for name in _NUMPY_NAMES + _NUMPY_FLOAT_NAMES),
        Dtype("bfloat16", np.dtype("uint16"), 4),
        Dtype("float8_e4m3fn", np.dtype("uint8"), 10),
        Dtype("float8_e4m3fnuz", np.dtype("uint8"), 11),
        Dtype("float8_e5m2", np.dtype("uint8"), 12),
        Dtype("float8_e5m2fnuz", np.dtype("uint8"), 13),
        Dtype("float8_e8m0fnu", np.dtype("uint8"), 14),
    )
}


def resolve(dtype: Any) -> Dtype:
    """Takes a name, or a dtype of numpy, ml_dtypes, PyTorch or MLX."""
    name = str(dtype).removeprefix("torch.").removeprefix("mlx.core.")
    if name not in _BY_NAME:
        try:
            # A swapped byte order prints as ">f4", and so stays unknown.
            name = str(np.dtype(dtype))
        except (TypeError, ValueError):
            name = ""
    if name not in _BY_NAME:
        raise InvalidRequestError(f"Unknown dtype {dtype!r}. Use one of: {', '.join(_BY_NAME)}.")
    return _BY_NAME[name]
