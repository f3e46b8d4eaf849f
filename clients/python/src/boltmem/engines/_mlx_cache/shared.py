"""Finds and stores one model's states in the cluster's cache. No fault in here is more than a shorter hit."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from ..._arrays import extras
from ...cache import PrefixCache
from ...errors import InvalidRequestError
from .._entries import CHUNK_TOKENS, Arrays, Bits, Packing, tokens_of, unpack
from . import identity, states
from .states import Quantization, Saved, State
from .writer import Write

MISS = Saved(0)


class SharedStates:
    """Making one waits for the broker the first time, and every rank must do it at the same point."""

    def __init__(
        self, model: Any, draft: Any = None, quantization: Quantization | None = None, max_kv_size: int | None = None
    ) -> None:
        self.models = [model] if draft is None else [model, draft]
        self.quantization = quantization
        self._max_kv_size = max_kv_size
        origin, *_ = map(identity.origin_of, self.models)
        self.ranks, self._broker = origin.ranks, origin.broker
        self._empty = self.empty()
        self._has_chunks, self._has_snapshots = states.has_chunks(self._empty), states.has_snapshots(self._empty)
        # The ranks of a pipeline may have different kinds of layer, but all must stop at the same tokens.
        own = [int(self._has_snapshots)]
        self.needs_stops = [1] in (self.ranks.gather(own) if self.ranks else [own])
        self.identity: dict[str, str] = {}
        self._caches: dict[bool, PrefixCache] = {}
        """By whether the state is quantized yet: a short prompt's is not, and the two must never meet in one chain."""
        try:
            self.identity = identity.of_models(model, draft, self._empty, quantization)
        except identity.UnsharedError as reason:
            _say_once(f"This model does not use the prefix cache, as {reason}.")
            return
        with _as_a_miss():
            self._caches = {
                form: self._broker.prefix_cache(self.identity | {"quantized": str(form).lower()}, CHUNK_TOKENS)
                for form in ([False, True] if quantization else [False])
            }

    def empty(self) -> State:
        make = extras.load("mlx_lm.models.cache").make_prompt_cache
        return [layer for model in self.models for layer in make(model, self._max_kv_size)]

    def find(self, prompt: Sequence[int], salt: bytes, held: int = 0, limit: int | None = None) -> Saved:
        """The longest state of more than `held` tokens and at most `limit`. It leaves a token to compute.

        This waits for the broker, its disk and its peers. It does not use MLX, so any thread may call it.
        """
        best = MISS
        for quantized, cache in self._caches.items():
            quantization = self.quantization if quantized else None
            if quantization and len(prompt) <= quantization.quantized_kv_start:
                continue
            with _as_a_miss():
                keys = cache.keys(prompt[:-1][:limit], salt)
                if (found := self._find(cache, keys, max(held, best.length) // CHUNK_TOKENS)).length:
                    states.check(found, self._empty, CHUNK_TOKENS)
                    best = found._replace(quantization=quantization)
        return best

    def foreign(self, other_identity: dict[str, str]) -> PrefixCache:
        return self._broker.prefix_cache(other_identity, CHUNK_TOKENS)

    def find_foreign(self, cache: PrefixCache, dtype: str, prompt: Sequence[int], salt: bytes, held: int) -> Saved:
        """Like `find`, among the entries of another engine or other weights. `dtype` is that of this model's keys."""
        with _as_a_miss():
            if (found := self._find(cache, cache.keys(prompt[:-1], salt), held // CHUNK_TOKENS)).length:
                states.check(found, self._empty, CHUNK_TOKENS)
                return found._replace(cast_to=dtype)
        return MISS

    def chunks_after(self, length: int) -> PrefixCache | None:
        """Where a state of this many tokens keeps its chunks, if it has any."""
        is_quantized = self.quantization is not None and length >= self.quantization.quantized_kv_start
        return self._caches.get(is_quantized) if self._has_chunks else None

    def restore(self, saved: Saved) -> State | None:
        with _as_a_miss():
            state = self.empty()
            states.restore(saved, state)
            if states.ends_at(state, saved.length):
                return state
        return None

    def take(self, state: State, tokens: Sequence[int], salt: bytes, *, with_chunks: bool = True) -> Write | None:
        """What stores the state's whole chunks, and a snapshot if it ends with one. This costs one copy at most."""
        length = len(tokens) - len(tokens) % CHUNK_TOKENS
        with _as_a_miss():
            if self._caches and length and states.ends_at(state, len(tokens)):
                cache = self._caches[states.is_quantized(state)]
                plain, others = states.take(state, length, with_chunks=with_chunks, with_snapshot=length == len(tokens))
                size = sum(bits.values.nbytes for bits in (plain | others).values())
                return Write(functools.partial(_write, cache, tokens[:length], salt, plain, others), size)
        return None

    def _find(self, cache: PrefixCache, keys: list[bytes], held: int) -> Saved:
        """Asks first for what lies after `held` chunks, so that nothing is fetched in vain."""
        if not self._has_snapshots:
            later = _chunks(cache, keys, held, len(keys), count_tokens=True)
            chunks = _chunks(cache, keys, 0, held) + later if later else []
            return Saved(len(chunks) * CHUNK_TOKENS, chunks) if len(chunks) == held + len(later) else MISS
        count, snapshot = _snapshot(cache, keys, held, len(keys))
        chunks = _chunks(cache, keys, 0, count) if self._has_chunks else []
        if self._has_chunks and len(chunks) < count:
            count, snapshot = _snapshot(cache, keys, held, len(chunks))
        return Saved(count * CHUNK_TOKENS, chunks[:count], snapshot)


def salt_of(cache_salt: object) -> bytes:
    if not isinstance(cache_salt, str | None):
        raise InvalidRequestError(f"cache_salt must be a string, not {type(cache_salt).__name__}.")
    return (cache_salt or "").encode(errors="surrogatepass")


def _chunks(cache: PrefixCache, keys: list[bytes], first: int, end: int, *, count_tokens: bool = False) -> list[Arrays]:
    with cache.lookup(keys[first:end], count_tokens=count_tokens) as hit:
        return [unpack(entry.numpy(), tokens_of(index)) for index, entry in enumerate(hit, first)]


def _snapshot(cache: PrefixCache, keys: list[bytes], first: int, end: int) -> tuple[int, Arrays | None]:
    with cache.lookup_snapshot(keys[first:end]) as hit:
        if not hit:
            return 0, None
        count = first + hit.chunks
        return count, unpack(hit[0].numpy(), range(count * CHUNK_TOKENS))


def _write(cache: PrefixCache, tokens: Sequence[int], salt: bytes, plain: Arrays, snapshot: Arrays) -> None:
    """Offers every chunk, since the broker may have lost any. One that it has costs a call and no copy."""
    with _as_a_miss():
        keys = cache.keys(tokens, salt)
        for index, key in enumerate(keys if plain else ()):
            span = tokens_of(index)
            chunk = {name: Bits(dtype, values[:, :, span.start : span.stop]) for name, (dtype, values) in plain.items()}
            if not _put(cache, key, Packing(chunk, span), parent=keys[index - 1] if index else None):
                return
        if snapshot:
            _put(cache, keys[-1], Packing(snapshot, range(len(tokens))), snapshot=True)


def _put(cache: PrefixCache, key: bytes, packing: Packing, **place: Any) -> bool:
    with cache.reserve(key, packing.size, **place) as entry:
        if entry.wanted:
            packing.fill(entry.numpy())
    return entry.stored


@contextlib.contextmanager
def _as_a_miss() -> Iterator[None]:
    """An exception in the server's generation thread would end every request."""
    try:
        yield
    except Exception as failure:
        logging.getLogger("boltmem").debug("The prefix cache failed", exc_info=failure)
        _say_once(f"Going on without the prefix cache for a prompt, after {failure!r}")


@functools.lru_cache(maxsize=64)
def _say_once(message: str) -> None:
    logging.getLogger("boltmem").warning(message)
