"""PyTorch tensors over a region."""

from __future__ import annotations

from typing import Any

from .._arrays import extras
from .._arrays.layout import Layout
from .._local.mapping import Bytes
from ..errors import CannotShareError, InvalidRequestError
from . import dlpack, torch_sharing
from .source import AnySource


def share(source: AnySource, device: object) -> Any:
    torch = extras.load("torch")
    target = _device(torch, device)
    if target.type == "cpu":
        raw = torch.from_numpy(source.unflagged_bytes())
        torch_sharing.stay_in_place(raw)
        return _typed(torch, raw, source.layout)
    if target.type != "cuda":
        raise CannotShareError(
            f"PyTorch shares a region only on cpu and cuda, not {target}. Pass copy=True for a copy."
        )
    if not torch.cuda.is_available():
        raise CannotShareError(f"PyTorch {torch.__version__} finds no CUDA device here.")
    torch.cuda.init()
    index = torch.cuda.current_device() if target.index is None else target.index
    raw, address = source.cuda_bytes(index)
    # Unlike __cuda_array_interface__, DLPack names the device, so PyTorch never copies to reach it.
    return _typed(torch, torch.from_dlpack(dlpack.cuda_capsule(raw, index, address)), source.layout)


def adopt(copied: Bytes, layout: Layout, device: object) -> Any:
    torch = extras.load("torch")
    return _typed(torch, torch.from_numpy(copied), layout).to(_device(torch, device))


def _device(torch: Any, device: object) -> Any:
    try:
        return torch.device(device)
    except (RuntimeError, TypeError) as cause:
        raise InvalidRequestError(f"{device!r} is not a PyTorch device: {cause}") from None


def _typed(torch: Any, raw: Any, layout: Layout) -> Any:
    dtype = extras.dtype_in(torch, layout.dtype)
    if layout.length == 0:
        return raw.new_empty(layout.shape, dtype=dtype)
    return raw.view(dtype).view(layout.shape)
