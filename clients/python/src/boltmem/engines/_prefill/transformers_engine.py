"""Computes prompts into the prefix cache with Transformers, in the layout that mlx-lm's adapter reads."""

from __future__ import annotations

import collections
import contextlib
import importlib
import inspect
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import dtypes
from ...broker import Broker
from ...errors import InvalidRequestError
from .._entries import CHUNK_TOKENS, LAYOUT, Bits, Packing, tokens_of
from . import mixing
from .protocol import MAX_STEP_TOKENS, MAX_TOKENS, Description, Job, PrefillError, step_for

torch, transformers = map(importlib.import_module, ("torch", "transformers"))
_causal_lower_right = importlib.import_module("torch.nn.attention.bias").causal_lower_right

_ATTENTION = "boltmem_prefill"
# A resumed prefix is on the device twice for a moment, and the rest is for a step's activations.
_KV_SHARE_OF_FREE_MEMORY = 1 / 3


class _Step(NamedTuple):
    tokens: range
    arrays: Any
    """Each layer's keys and then its values, stacked."""
    computed: Any
    """On CUDA, the event after which `arrays` may be read."""


class TransformersEngine:
    """One thread at a time may call `prefill`."""

    def __init__(
        self, broker: Broker, model: Any, tokenizer: Any, fingerprint: str, device: Any, max_tokens: int | None = None
    ) -> None:
        config = model.config
        rope = _checked_rope(config)
        transformers.AttentionInterface.register(_ATTENTION, _attention)
        self._model = model.base_model.to(device)  # No logits are needed.
        if device.type != "cuda" or _has_flash_attention(device, self._model.dtype):
            self._model.set_attn_implementation(_ATTENTION)
        # Transformers is renaming this argument.
        self._past_name = "cache" if "cache" in inspect.signature(self._model.forward).parameters else "past_key_values"
        self._device, self._dtype = device, self._model.dtype
        self._copy_stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        heads, width = config.num_key_value_heads, self._model.layers[0].self_attn.head_dim
        self._chunk_shape = 2 * config.num_hidden_layers, heads, CHUNK_TOKENS, width
        weights = fingerprint.removeprefix("sha256:")
        identity = {
            "layout": LAYOUT,
            "weights": weights,
            "engine": f"transformers {transformers.__version__}, PyTorch {torch.__version__}",
            "backend": device.type,
        }
        self._cache = broker.prefix_cache(identity, CHUNK_TOKENS)
        vocabulary, size = mixing.vocabulary_of(tokenizer)
        self.description = Description(
            name=model.name_or_path,
            identity=identity,
            weights=weights,
            architecture=config.model_type,
            layers=config.num_hidden_layers,
            rope=rope,
            vocabulary=vocabulary,
            vocabulary_size=min(size, config.vocab_size),
            max_tokens=min(max_tokens or self._tokens_that_fit(), MAX_TOKENS),
        )

    def prefill(self, job: Job) -> Generator[int]:
        keys, past = self._cache.keys(job.tokens, job.salt), transformers.DynamicCache()
        with self._cache.lookup(keys) as hit:
            done = CHUNK_TOKENS * len(hit)
            yield done
            if 0 < done < len(job.tokens):
                self._resume(past, hit)
            tokens = torch.tensor([job.tokens], device=self._device)
            # A GPU needs large steps, and computes the next one while this thread stores the last.
            size, ahead = (MAX_STEP_TOKENS, 1) if self._copy_stream else (step_for(len(job.tokens) - done), 0)
            unstored: collections.deque[_Step] = collections.deque()
            for start in range(done, len(job.tokens), size):
                unstored.append(self._compute(past, tokens, range(start, min(start + size, len(job.tokens)))))
                if len(unstored) > ahead:
                    yield self._store(unstored.popleft(), keys)
            if unstored:
                yield self._store(unstored.popleft(), keys)

    def warm_up(self) -> None:
        """The first steps load kernels, which would spoil a decoder's measurement."""
        past = transformers.DynamicCache()
        tokens = torch.zeros((1, 2 * CHUNK_TOKENS), dtype=torch.long, device=self._device)
        for chunk in range(2 if self._copy_stream else 0):
            self._compute(past, tokens, tokens_of(chunk)).computed.synchronize()

    def _compute(self, past: Any, tokens: Any, span: range) -> _Step:
        with torch.inference_mode():
            self._model(input_ids=tokens[:, span.start : span.stop], use_cache=True, **{self._past_name: past})
            arrays = [array[0, :, span.start :] for layer in past.layers for array in (layer.keys, layer.values)]
            stacked = torch.stack(arrays)
        return _Step(span, stacked, self._copy_stream and torch.cuda.current_stream(self._device).record_event())

    def _store(self, step: _Step, keys: list[bytes]) -> int:
        with torch.cuda.stream(self._copy_stream) if self._copy_stream else contextlib.nullcontext():
            if step.computed:
                step.computed.synchronize()
            for index, arrays in enumerate(step.arrays.split(CHUNK_TOKENS, 2), step.tokens.start // CHUNK_TOKENS):
                header = torch.frombuffer(bytearray(self._header(index)), dtype=self._dtype).to(self._device)
                entry = torch.cat([header, arrays.flatten()])
                if not self._cache.put(keys[index], entry, parent=keys[index - 1] if index else None):
                    raise PrefillError("failed", "Its broker is gone, or has no room in boltmem.cache.memory.")
        return step.tokens.stop

    def _resume(self, past: Any, hit: Any) -> None:
        count, heads, _, width = self._chunk_shape
        arrays = torch.empty((count, heads, CHUNK_TOKENS * len(hit), width), dtype=self._dtype, device=self._device)
        for index, (entry, part) in enumerate(zip(hit, arrays.split(CHUNK_TOKENS, 2), strict=True)):
            header, memory = self._header(index), entry.numpy()
            if memory[: len(header)].tobytes() != header:
                raise PrefillError("failed", "A cached entry has another layout. Run `boltmem cache clear`.")
            part.copy_(torch.tensor(memory[len(header) :], device=self._device).view(self._dtype).view(part.shape))
        for layer, (keys, values) in enumerate(arrays.unsqueeze(1).split(2)):
            past.update(keys, values, layer)

    def _header(self, chunk: int) -> bytes:
        count, *shape = self._chunk_shape
        dtype = dtypes.resolve(self._dtype)
        blank = Bits(dtype.name, np.broadcast_to(np.zeros((), f"u{dtype.itemsize}"), (1, *shape)))
        names = (f"{layer}.{name}" for layer in range(count // 2) for name in ("keys", "values"))
        return Packing(dict.fromkeys(names, blank), tokens_of(chunk)).header

    def _tokens_that_fit(self) -> int:
        if self._device.type != "cuda":
            return int(self._model.config.max_position_embeddings)
        free, _ = torch.cuda.mem_get_info(self._device)
        chunk_bytes = int(np.prod(self._chunk_shape)) * self._dtype.itemsize
        return int(CHUNK_TOKENS * (free * _KV_SHARE_OF_FREE_MEMORY // chunk_bytes))


def _checked_rope(config: Any) -> dict[str, Any]:
    if config.model_type not in mixing.ARCHITECTURES:
        raise InvalidRequestError(
            f"The model's architecture is {config.model_type}, and only for {', '.join(mixing.ARCHITECTURES)} can "
            "mlx-lm continue from Transformers. Use boltmem-mlx-server as the prefill server."
        )
    rope = mixing.rope_of(config.rope_parameters["rope_theta"], config.rope_parameters)
    if rope["type"] not in mixing.ROPE_TYPES:
        raise InvalidRequestError(f"With {rope['type']} rope scaling, a prompt cannot be computed in chunks.")
    if "sliding_attention" in (getattr(config, "layer_types", None) or ()):
        raise InvalidRequestError("The model has a sliding window. Use boltmem-mlx-server as the prefill server.")
    return rope


def _has_flash_attention(device: Any, dtype: Any) -> bool:
    """Without it, `_attention` would keep every score in the GPU's memory."""
    return bool(dtype != torch.float32 and torch.cuda.get_device_capability(device) >= (8, 0))


def _attention(module: Any, query: Any, key: Any, value: Any, mask: None, scaling: float, **_: Any) -> tuple[Any, None]:
    """After a prefix, Transformers' own would build a mask, which rules out the fast kernels."""
    causal = _causal_lower_right(query.shape[2], key.shape[2])
    output = torch.nn.functional.scaled_dot_product_attention(query, key, value, causal, scale=scaling, enable_gqa=True)
    return output.transpose(1, 2), None
