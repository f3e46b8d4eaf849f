"""Turns mlx-lm's prompt caches into named arrays, and back.

A state is a list of such caches, as `make_prompt_cache` gives it. Its layers are those caches, with each `CacheList`
opened. A plain layer can be cut at any token, so it goes into chunks. Every other layer goes into snapshots.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import dtypes, extras
from .._entries import Arrays, Bits

State = list[Any]

_PLAIN = ("KVCache", "QuantizedKVCache")
_WINDOWED = ("RotatingKVCache", "ChunkedKVCache")
_RECURRENT = "ArraysCache"
_QUANTIZED_PARTS = ("", ".scales", ".biases")


class Quantization(NamedTuple):
    """The arguments of mlx-lm's `maybe_quantize_kv_cache`."""

    quantized_kv_start: int
    kv_group_size: int
    kv_bits: int


class Saved(NamedTuple):
    """A state after `length` tokens, as views of the cache's entries."""

    length: int
    chunks: Sequence[Arrays] = ()
    snapshot: Arrays | None = None
    quantization: Quantization | None = None
    cast_to: str | None = None
    """This model's dtype, if another engine or other weights computed the state. It is then only approximate."""


def layers(state: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Each with its class's name. A model's own class, or a subclass, may hold more, and so gets its full name."""
    for layer in state:
        kind = f"{type(layer).__module__}.{type(layer).__name__}".removeprefix("mlx_lm.models.cache.")
        if kind == "CacheList":
            yield from layers(layer.caches)
        else:
            yield kind, layer


def unknown_classes(state: State) -> set[str]:
    return {kind for kind, _ in layers(state)} - {*_PLAIN, *_WINDOWED, _RECURRENT}


def has_chunks(state: State) -> bool:
    return any(kind in _PLAIN for kind, _ in layers(state))


def has_snapshots(state: State) -> bool:
    return any(kind not in _PLAIN for kind, _ in layers(state))


def is_quantized(state: State) -> bool:
    return any(kind == "QuantizedKVCache" for kind, _ in layers(state))


def describe(state: State) -> str:
    """The classes, with their windows."""
    settings = ("max_size", "keep", "chunk_size")
    return ",".join(
        " ".join([kind, *(str(getattr(layer, name)) for name in settings if hasattr(layer, name))])
        for kind, layer in layers(state)
    )


def ends_at(state: State, length: int) -> bool:
    """Whether every layer that counts its tokens has seen this many, and still has those that the next one needs."""
    return all(
        layer.offset == length
        and (kind != "ChunkedKVCache" or layer.start_position <= length - length % layer.chunk_size)
        for kind, layer in layers(state)
        if kind in (*_PLAIN, *_WINDOWED) and not layer.empty()
    )


def take(state: State, length: int, *, with_chunks: bool, with_snapshot: bool) -> tuple[Arrays, Arrays]:
    """The plain layers' arrays and the others', as views that any thread may read, whatever the state does next."""
    mx = _mx()
    plain: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for number, (kind, layer) in enumerate(layers(state)):
        if kind in _PLAIN and with_chunks:
            plain |= {f"{number}.{name}": array[:, :, :length] for name, array in _plain_arrays(kind, layer)}
        elif kind not in _PLAIN and with_snapshot:
            others |= {f"{number}.{name}": array for name, array in _other_arrays(kind, layer)}
    arrays = plain | others
    # These are arrays of their own on the same memory. While one lives, MLX updates that memory only in a copy.
    unsigned = {name: array.view(getattr(mx, f"uint{8 * array.itemsize}")) for name, array in arrays.items()}
    mx.eval(unsigned)
    bits = {name: Bits(dtypes.resolve(arrays[name].dtype).name, np.asarray(unsigned[name])) for name in arrays}
    return {name: bits[name] for name in plain}, {name: bits[name] for name in others}


def check(saved: Saved, empty: State, chunk_tokens: int) -> None:
    """Raises unless `restore` can fill this state. Ranks must know that before they agree on a length."""
    forms = [{name: (dtype, values.shape) for name, (dtype, values) in chunk.items()} for chunk in saved.chunks]
    if any(form != forms[0] for form in forms) or any(
        len(shape) != 4 or shape[2] != chunk_tokens for form in forms[:1] for _, shape in form.values()
    ):
        raise ValueError("the chunks' arrays do not fit together")
    for number, (kind, _) in enumerate(layers(empty)):
        found = forms[0] if kind in _PLAIN else saved.snapshot or {}
        needed = ["0"] if kind == _RECURRENT else ["keys", "values", *["next"] * (kind == "RotatingKVCache")]
        if any(f"{number}.{name}" not in found for name in needed):
            raise ValueError(f"an entry lacks layer {number}")


def restore(saved: Saved, state: State) -> None:
    """Fills an empty state with copies."""
    if saved.quantization:
        quantize(state, saved.quantization._replace(quantized_kv_start=0))
    arrays = {name: _to_mlx(bits) for name, bits in (saved.snapshot or {}).items()}
    for name, (dtype, _) in saved.chunks[0].items() if saved.chunks else ():
        arrays[name] = _to_mlx(Bits(dtype, np.concatenate([chunk[name].values for chunk in saved.chunks], axis=2)))
        if saved.cast_to:
            arrays[name] = arrays[name].astype(getattr(_mx(), saved.cast_to))
    for number, (kind, layer) in enumerate(layers(state)):
        keys, values = (arrays.get(f"{number}.{name}") for name in ("keys", "values"))
        if kind == "KVCache":
            layer.state = keys, values, saved.length
        elif kind == "QuantizedKVCache":
            keys, values = ([arrays[f"{number}.{a}{b}"] for b in _QUANTIZED_PARTS] for a in ("keys", "values"))
            layer.state = keys, values, saved.length, layer.group_size, layer.bits
        elif kind == "RotatingKVCache":
            layer.state = keys, values, saved.length, layer.keep, layer.max_size, arrays[f"{number}.next"].item()
        elif kind == "ChunkedKVCache":
            start = saved.length - arrays[f"{number}.keys"].shape[2]
            layer.state = keys, values, saved.length, layer.chunk_size, start
        else:
            layer.state = [arrays.get(f"{number}.{slot}") for slot in range(len(layer.cache))], None, None


def quantize(state: State, quantization: Quantization) -> None:
    extras.load("mlx_lm.generate").maybe_quantize_kv_cache(state, **quantization._asdict())


def _plain_arrays(kind: str, layer: Any) -> Iterator[tuple[str, Any]]:
    for name, arrays in (("keys", layer.keys), ("values", layer.values)):
        if kind == "KVCache":
            yield name, arrays
        else:
            yield from zip((name + part for part in _QUANTIZED_PARTS), arrays, strict=True)


def _other_arrays(kind: str, layer: Any) -> Iterator[tuple[str, Any]]:
    if kind == _RECURRENT:
        yield from ((str(slot), array) for slot, array in enumerate(layer.cache) if array is not None)
        return
    if kind == "ChunkedKVCache":
        keys, values = (array[:, :, -layer.chunk_size :] for array in layer.keys_and_values())
    else:
        keys, values, _, keep, window, position = layer.state
        if not keep and position == keys.shape[2] > window:  # A prefill step leaves all of its tokens behind.
            keys, values, position = keys[:, :, -window:], values[:, :, -window:], window
        yield "next", _mx().array([position])
    yield from (("keys", keys), ("values", values))


def _to_mlx(bits: Bits) -> Any:
    mx = _mx()
    return mx.array(bits.values).view(extras.dtype_in(mx, dtypes.resolve(bits.dtype)))


def _mx() -> Any:
    return extras.load("mlx.core")
