"""A small transformer in MLX. Its weights come from a fixed seed, so every process has the same ones."""

from __future__ import annotations

import mlx.core as mx  # type: ignore[import-not-found, unused-ignore]
import numpy as np

LAYERS = 8
HEADS = 4
HEAD_WIDTH = 16
WIDTH = HEADS * HEAD_WIDTH
VOCABULARY = 256
DEFAULT_PROMPT = "Prefill runs on one machine and decode on another, with the cache sent layer by layer."


def tokens_of(prompt: str) -> list[int]:
    """Each byte is a token."""
    tokens = list(prompt.encode())
    if len(tokens) < 2:
        raise SystemExit("The prompt needs at least two bytes: prefill takes all but the last.")
    return tokens


def cache_shape(token_count: int) -> tuple[int, ...]:
    """Each layer has its keys, and then its values."""
    return LAYERS, 2, HEADS, token_count, HEAD_WIDTH


class Model:
    def __init__(self) -> None:
        random = np.random.default_rng(0)

        def matrix(rows: int, columns: int) -> mx.array:
            return mx.array(random.standard_normal((rows, columns), np.float32) / rows**0.5)

        self._embedding = matrix(VOCABULARY, WIDTH)
        self._layers = [[matrix(WIDTH, width * WIDTH) for width in (3, 1, 1, 1)] for _ in range(LAYERS)]
        self._output = matrix(WIDTH, VOCABULARY)

    def embed(self, tokens: list[int]) -> mx.array:
        return self._embedding[mx.array(tokens)]

    def layer(self, number: int, state: mx.array, cache: mx.array | None = None) -> tuple[mx.array, mx.array]:
        """Returns the new state, and the layer's cache with these tokens added."""
        projection, mix, up, down = self._layers[number]
        heads = (_normalised(state) @ projection).reshape(-1, 3, HEADS, HEAD_WIDTH).transpose(1, 2, 0, 3)
        position = 0 if cache is None else cache.shape[2]
        turned = mx.fast.rope(heads[:2], HEAD_WIDTH, traditional=False, base=10_000.0, scale=1.0, offset=position)
        added = mx.stack([turned[1], heads[2]])
        cache = added if cache is None else mx.concatenate([cache, added], axis=2)
        attended = mx.fast.scaled_dot_product_attention(
            turned[:1], cache[:1], cache[1:], scale=HEAD_WIDTH**-0.5, mask="causal"
        )
        state = state + attended[0].transpose(1, 0, 2).reshape(-1, WIDTH) @ mix
        return state + mx.maximum(_normalised(state) @ up, 0) @ down, cache

    def logits(self, state: mx.array) -> mx.array:
        return _normalised(state) @ self._output


def _normalised(state: mx.array) -> mx.array:
    return mx.fast.rms_norm(state, None, 1e-6)
