"""DLPack capsules. numpy makes them and frees them; the fields that it cannot express are filled in here."""

from __future__ import annotations

import ctypes
from typing import Any

from .._arrays.layout import Layout
from .._common.json import given
from .._local.mapping import Bytes

CPU = (1, 0)
_CUDA = 2
_VERSIONED = b"dltensor_versioned"
# DLManagedTensorVersioned starts with a version, a context, a deleter and flags.
_VERSIONED_HEADER_BYTES = 32

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _TensorHead(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype_code", ctypes.c_uint8),
    )


def _head_of(capsule: object) -> _TensorHead:
    name = _capsule_name(capsule)
    return _TensorHead.from_address(_capsule_pointer(capsule, name) + (_VERSIONED_HEADER_BYTES * (name == _VERSIONED)))


def cuda_capsule(raw: Bytes, device_index: int, device_address: int) -> object:
    capsule = raw.__dlpack__()
    head = _head_of(capsule)
    head.data, head.device_type, head.device_id = device_address, _CUDA, device_index
    return capsule


class DLPackView:
    """What any library's `from_dlpack` takes."""

    def __init__(self, raw: Bytes, layout: Layout, *, read_only: bool) -> None:
        self._array = raw.view(layout.dtype.carrier).reshape(layout.shape)
        self._dtype_code = layout.dtype.dlpack_code
        self._read_only = read_only

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        array = self._array.view()
        # Only DLPack 1 has a read-only flag. Older consumers still cannot write through to a sealed region.
        if self._read_only and max_version is not None and max_version[0] >= 1:
            array.flags.writeable = False
        capsule = array.__dlpack__(**given(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy))
        if self._dtype_code is not None:
            _head_of(capsule).dtype_code = self._dtype_code
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU
