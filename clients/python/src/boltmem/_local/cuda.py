"""Registers mappings with the CUDA driver, so that kernels and copy engines reach their pages directly."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import threading
from collections.abc import Iterator

from .._common.fork import Origin
from ..errors import CannotShareError

_PORTABLE, _DEVICE_MAP, _READ_ONLY = 0x1, 0x2, 0x8


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as cause:
        raise CannotShareError(f"Cannot load NVIDIA's driver: {cause}.") from None


def _call(function: str, *arguments: object) -> None:
    status = getattr(_driver(), function)(*arguments)
    if status != 0:
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(text))
        reason = (text.value or b"unknown error").decode()
        raise CannotShareError(f"CUDA's {function} failed with {status} ({reason}). Pass copy=True for a copy.")


@functools.cache
def _primary_context(index: int) -> ctypes.c_void_p:
    """The context that PyTorch uses too."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call("cuInit", 0)
    _call("cuDeviceGet", ctypes.byref(device), index)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


@contextlib.contextmanager
def _on_device(index: int) -> Iterator[None]:
    _call("cuCtxPushCurrent_v2", _primary_context(index))
    try:
        yield
    finally:
        _driver().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


class Registration:
    """One mapping's registration, made when a device first needs it and good for every device."""

    def __init__(self, *, writable: bool) -> None:
        self._flags = _PORTABLE | _DEVICE_MAP | (0 if writable else _READ_ONLY)
        self._origin = Origin.current
        self._lock = threading.RLock()
        self._registered: tuple[int, ctypes.c_void_p] | None = None
        self._device_addresses: dict[int, int] = {}

    def device_address(self, index: int, address: int, size: int) -> int:
        with self._lock:
            if index not in self._device_addresses:
                host, device = ctypes.c_void_p(address), ctypes.c_uint64()
                with _on_device(index):
                    if self._registered is None:
                        _call("cuMemHostRegister_v2", host, ctypes.c_size_t(size), self._flags)
                        self._registered = index, host
                    _call("cuMemHostGetDevicePointer_v2", ctypes.byref(device), host, 0)
                self._device_addresses[index] = device.value
            return self._device_addresses[index]

    def synchronize(self) -> None:
        """Waits for queued kernels and copies, which may outlive the tensors that they were given."""
        for index in list(self._device_addresses) if self._origin.is_here else ():
            # A context that has failed runs nothing more.
            with contextlib.suppress(CannotShareError), _on_device(index):
                _call("cuCtxSynchronize")

    def end(self) -> None:
        if self._registered is not None and self._origin.is_here:
            index, host = self._registered
            with contextlib.suppress(CannotShareError), _on_device(index):
                _call("cuMemHostUnregister", host)
