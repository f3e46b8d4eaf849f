"""One tensor of a loaded model."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ._arrays import dtypes
from ._arrays import layout as _layout
from ._arrays.layout import Layout, Shape
from ._common.json import Json
from ._formats.safetensors import ELEMENTS, Entry
from ._views import dlpack as _dlpack
from ._views.dlpack import DLPackView
from .region import Region

if TYPE_CHECKING:
    from mlx.core import array as mlx_array  # type: ignore[import-not-found, unused-ignore]
    from torch import Tensor as TorchTensor  # type: ignore[import-not-found, unused-ignore]

_WHOLE_BYTES = {code: dtypes.resolve(element.name) for code, element in ELEMENTS.items() if element.bits >= 8}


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
        layout = self._window(offset, shape, dtype)
        return self._region._array(layout, layout.dtype.for_numpy(), copy)

    def memoryview(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> builtins.memoryview:
        """Flat bytes, unless a shape or a dtype is given."""
        if shape is None and dtype is None:
            shape, dtype = -1, "uint8"
        layout = self._window(offset, shape, dtype)
        return self._region._array(layout, layout.dtype.carrier, copy).data

    def dlpack(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> DLPackView:
        return self._region._as_dlpack(self._window(offset, shape, dtype), copy)

    def torch(
        self,
        *,
        offset: int = 0,
        shape: Shape | None = None,
        dtype: object = None,
        device: object = "cpu",
        copy: bool = False,
    ) -> TorchTensor:
        return self._region._as_torch(self._window(offset, shape, dtype), device, copy)

    def mlx(
        self, *, offset: int = 0, shape: Shape | None = None, dtype: object = None, copy: bool = False
    ) -> mlx_array:
        return self._region._as_mlx(self._window(offset, shape, dtype), copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.dlpack().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU

    def __repr__(self) -> str:
        return f"<boltmem.Tensor {self.name}, {self.dtype} of shape {self.shape}>"

    def _window(self, offset: int, shape: Shape | None, dtype: object) -> Layout:
        entry = self._entry
        if shape is None and dtype is None and type(offset) is int and offset == 0 and entry.dtype in _WHOLE_BYTES:
            return Layout(entry.offset, entry.shape, _WHOLE_BYTES[entry.dtype])
        layout = _layout.resolve(self._as_region(), offset, shape, dtype)
        return layout._replace(offset=self.offset + layout.offset)

    def _as_region(self) -> Json:
        dtype, shape, bits = self.dtype, self.shape, ELEMENTS[self._entry.dtype].bits
        if bits < 8:
            row_bytes, spare_bits = divmod(shape[-1] * bits, 8)
            dtype, shape = "uint8", (self.nbytes,) if spare_bits else (*shape[:-1], row_bytes)
        name = f"{self._region.name}'s tensor {self.name!r}"
        return {"name": name, "size": self.nbytes, "dtype": dtype, "shape": shape}
