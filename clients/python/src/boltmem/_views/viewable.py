"""The views that regions and cache entries both have."""

from __future__ import annotations

import builtins
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import layout as _layout
from .._arrays.layout import Layout, Shape
from .._common.json import Json
from .._local.mapping import Bytes
from ..errors import CannotShareError
from . import dlpack as _dlpack
from . import mlx as _mlx
from . import torch as _torch
from .dlpack import DLPackView
from .source import AnySource

if TYPE_CHECKING:
    from mlx.core import array as mlx_array  # type: ignore[import-not-found, unused-ignore]
    from torch import Tensor  # type: ignore[import-not-found, unused-ignore]


class Viewable(ABC):
    _info: Json
    """Has `size` and a `name` or an `id`, and may have `dtype` and `shape`."""

    def numpy(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> NDArray[Any]:
        """bfloat16 and the float8 types need the package ml_dtypes."""
        layout = _layout.resolve(self._info, offset, shape, dtype)
        return self._array(layout, layout.dtype.for_numpy(), copy)

    def memoryview(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> builtins.memoryview:
        """Flat bytes, unless a shape or a dtype is given. bfloat16 and float8 appear as unsigned integers."""
        layout = _layout.resolve(self._info, offset, shape, "uint8" if shape is None and dtype is None else dtype)
        if shape is None and dtype is None:
            layout = layout._replace(shape=(layout.length,))
        return self._array(layout, layout.dtype.carrier, copy).data

    def dlpack(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> DLPackView:
        """An object for any library's `from_dlpack`. For the whole region, pass the region itself."""
        return self._as_dlpack(_layout.resolve(self._info, offset, shape, dtype), copy)

    def torch(
        self,
        *,
        offset: int = 0,
        shape: Shape | None = None,
        dtype: object = None,
        device: object = "cpu",
        copy: bool = False,
    ) -> Tensor:
        """With `device="cuda"`, a CUDA tensor over the same pages, which stay in host memory.

        PyTorch has no read-only tensors, so a sealed region is protected by its mapping. On Linux a write to the CPU
        tensor changes that tensor alone. On macOS, and on CUDA, it is a memory fault.
        """
        return self._as_torch(_layout.resolve(self._info, offset, shape, dtype), device, copy)

    def mlx(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> mlx_array:
        """Sharing takes Metal and MLX 0.32.1. Evaluate what is computed from the array before closing the region."""
        return self._as_mlx(_layout.resolve(self._info, offset, shape, dtype), copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.dlpack().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU

    @abstractmethod
    def _source(self, layout: Layout) -> AnySource: ...

    @abstractmethod
    def _guards(self) -> _mlx.Guards: ...

    @abstractmethod
    def _pin(self) -> None:
        """Keeps the guards until an explicit close, since MLX may compute from an array that has gone."""

    def _is_mapped(self) -> bool:
        """Whether `_source` works. If not, only `_copy` does."""
        return True

    def _aligned_source(self, layout: Layout) -> AnySource:
        if layout.offset % layout.dtype.itemsize:
            raise CannotShareError(
                f"Offset {layout.offset} is not a multiple of {layout.dtype.name}'s {layout.dtype.itemsize} bytes. "
                "Pass copy=True for a copy."
            )
        return self._source(layout)

    def _as_dlpack(self, layout: Layout, copy: bool) -> DLPackView:
        if copy:
            return DLPackView(self._copy(layout), layout, read_only=False)
        source = self._aligned_source(layout)
        return DLPackView(source.unflagged_bytes(), layout, read_only=source.sealed)

    def _as_torch(self, layout: Layout, device: object, copy: bool) -> Tensor:
        tensor: Tensor = (
            _torch.adopt(self._copy(layout), layout, device)
            if copy
            else _torch.share(self._aligned_source(layout), device)
        )
        return tensor

    def _as_mlx(self, layout: Layout, copy: bool) -> mlx_array:
        array: mlx_array
        if copy:
            # MLX makes a copy of its own.
            array = _mlx.adopt(self._array(layout, layout.dtype.carrier, not self._is_mapped()), layout)
        else:
            array = _mlx.share(self._aligned_source(layout), self._guards())
            self._pin()
        return array

    def _array(self, layout: Layout, dtype: np.dtype[Any], copy: bool) -> NDArray[Any]:
        return self._copy(layout).view(dtype).reshape(layout.shape) if copy else self._source(layout).array(dtype)

    def _copy(self, layout: Layout) -> Bytes:
        return self._source(layout).array(layout.dtype.carrier).reshape(-1).view(np.uint8).copy()
