"""Keeps a PyTorch view a view when multiprocessing sends it to another process.

Left alone, PyTorch moves the tensor's bytes to shared memory of its own, in the sender too. Here the receiver gets the
region's id instead, and opens it.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import sys
import weakref
from multiprocessing.reduction import ForkingPickler
from typing import Any

from .._local.session import Address, Hold


class Exported:
    """Bytes that PyTorch may have been given. The arrays over them keep this alive."""

    def __init__(self, hold: Hold, region_id: str, offset: int, start: int, length: int) -> None:
        """`offset` counts from the region's start, and `start` is an address."""
        self.hold = hold
        self.region_id = region_id
        self.offset = offset
        self.start = start
        self.length = length
        if region_id:  # A cache entry cannot be opened by an id, so it travels as a copy.
            _exports[id(self)] = self
            if "torch" in sys.modules:
                _register()


_exports: weakref.WeakValueDictionary[int, Exported] = weakref.WeakValueDictionary()


def stay_in_place(tensor: Any) -> None:
    """`share_memory_` would move it too. It is in shared memory already."""
    storage = tensor.untyped_storage()
    reference = weakref.ref(storage)
    storage.share_memory_ = lambda *_, **__: reference()


@functools.cache
def _register() -> None:
    ForkingPickler.register(importlib.import_module("torch").UntypedStorage, _reduce)


def _reduce(storage: Any) -> Any:
    start, length = storage.data_ptr(), storage.nbytes()
    for reference in _exports.valuerefs():
        exported = reference()
        if (
            exported is not None
            and length
            and exported.start <= start
            and start + length <= exported.start + exported.length
        ):
            offset = exported.offset + start - exported.start
            shared = exported.hold.slab().mapping().address + exported.hold.offset + offset
            # A sealed region's tensor that was written to has become a copy, and must travel as one.
            if shared == start or _libc.memcmp(shared, start, length) == 0:
                return _reopen, (exported.hold.session.address, exported.region_id, offset, length)
    return importlib.import_module("torch.multiprocessing.reductions").reduce_storage(storage)


def _reopen(broker: Address, region_id: str, offset: int, length: int) -> Any:
    with _connection(broker, os.getpid()).open(region_id) as region:
        return region.torch(offset=offset, shape=length, dtype="uint8").untyped_storage()


@functools.lru_cache(maxsize=16)
def _connection(broker: Address, pid: int) -> Any:
    return broker.connect(broker.url, token=broker.token, ca_file=broker.ca_file, socket=broker.socket)


_libc = ctypes.CDLL(None)
_libc.memcmp.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
