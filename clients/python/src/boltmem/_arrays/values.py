"""Reads the arrays of numpy, PyTorch and MLX by their values, whatever their strides, byte order or device."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidRequestError
from . import dtypes
from .dtypes import Dtype


def is_array(data: object) -> bool:
    return isinstance(data, (np.ndarray, np.generic)) or _is_torch(data) or _is_mlx(data)


def is_on_cuda(data: Any) -> bool:
    return _is_torch(data) and bool(data.is_cuda)


def dtype_of(array: Any) -> Dtype:
    if isinstance(array.dtype, np.dtype):
        return dtypes.resolve(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="))
    if _is_torch(array) and (array.is_meta or array.is_nested or array.layout != sys.modules["torch"].strided):
        raise InvalidRequestError("A meta, nested or sparse tensor has no plain values. Pass a dense one.")
    return dtypes.resolve(array.dtype)


def bits_of(array: Any) -> NDArray[Any]:
    """Contiguous, in this machine's byte order, and of the dtype's carrier. It is a copy only if it must be."""
    dtype = dtype_of(array)
    if _is_torch(array):
        array = array.detach().resolve_conj().resolve_neg().cpu()
        if dtype.dlpack_code is not None:
            array = array.view(getattr(sys.modules["torch"], "int16" if dtype.itemsize == 2 else "uint8"))
        array = array.numpy()
    elif _is_mlx(array) and dtype.dlpack_code is not None:
        array = array.view(getattr(sys.modules["mlx.core"], dtype.carrier.name))
    array = np.asarray(array)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    bits: NDArray[Any] = np.require(array, requirements="C").view(dtype.carrier)
    return bits


def torch_bytes(tensor: Any) -> Any:
    """A flat tensor of the values' bytes, on the same device."""
    dtype_of(tensor)
    return tensor.detach().resolve_conj().resolve_neg().contiguous().view(-1).view(sys.modules["torch"].uint8)


def _is_torch(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_mlx(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("mlx.core"), "array", ()))
