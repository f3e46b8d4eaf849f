"""One tensor of a loaded model."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _dlpack, _layout
from ._dlpack import DLPackView
from ._json import Json
from ._layout import Shape
from ._safetensors import ELEMENTS, Entry
from .region import Region

if TYPE_CHECKING:
    from mlx.core import array as mlx_array  # type: ignore[import-not-found, unused-ignore]
    from torch import Tensor as TorchTensor  # type: ignore[import-not-found, unused-ignore]


class Tensor:
    """Has the views of a sealed `Region`. Their `offset` counts from the tensor's start, and they stay within it.

    A dtype of fewer than 8 bits is viewed as uint8, packed as in the file.
    """

    def __init__(self, region: Region, entry: Entry) -> None:
        self._region = region
        self._entry = entry

    @property
    def name(self) -> str:
        return self._entry.name

    @property
    def dtype(self) -> str:
        """As numpy and ml_dtypes name it."""
        return ELEMENTS[self._entry.dtype].name

    @property
    def shape(self) -> tuple[int, ...]:
        return self._entry.shape

    @property
    def nbytes(self) -> int:
        return self._entry.length

    @property
    def region(self) -> Region:
        """The part that it lies in."""
        return self._region

    @property
    def offset(self) -> int:
        """Where it starts in `region`: a multiple of 16 KiB."""
        return self._entry.offset

    def numpy(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> NDArray[Any]:
        return self._region.numpy(**self._window(offset, shape, dtype), copy=copy)

    def memoryview(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> builtins.memoryview:
        """Flat bytes, unless a shape or a dtype is given."""
        if shape is None and dtype is None:
            shape, dtype = -1, "uint8"
        return self._region.memoryview(**self._window(offset, shape, dtype), copy=copy)

    def dlpack(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> DLPackView:
        return self._region.dlpack(**self._window(offset, shape, dtype), copy=copy)

    def torch(
        self,
        *,
        offset: int = 0,
        shape: Shape | None = None,
        dtype: object = None,
        device: object = "cpu",
        copy: bool = False,
    ) -> TorchTensor:
        return self._region.torch(**self._window(offset, shape, dtype), device=device, copy=copy)

    def mlx(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> mlx_array:
        return self._region.mlx(**self._window(offset, shape, dtype), copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.dlpack().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU

    def __repr__(self) -> str:
        return f"<boltmem.Tensor {self.name}, {self.dtype} of shape {self.shape}>"

    def _window(self, offset: int, shape: Shape | None, dtype: object) -> Json:
        layout = _layout.resolve(self._as_region(), offset, shape, dtype)
        return {"offset": self.offset + layout.offset, "shape": layout.shape, "dtype": layout.dtype.name}

    def _as_region(self) -> Json:
        dtype, shape, bits = self.dtype, self.shape, ELEMENTS[self._entry.dtype].bits
        if bits < 8:
            row_bytes, spare_bits = divmod(shape[-1] * bits, 8)
            dtype, shape = "uint8", (self.nbytes,) if spare_bits else (*shape[:-1], row_bytes)
        name = f"{self._region.name}'s tensor {self.name!r}"
        return {"name": name, "size": self.nbytes, "dtype": dtype, "shape": shape}
