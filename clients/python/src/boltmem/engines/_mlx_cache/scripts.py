"""mlx-lm's `generate` and `stream_generate`, on the cluster's prefix cache."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..._arrays import extras
from ...errors import InvalidRequestError
from . import turns
from .prompts import Prompt
from .shared import SharedStates, salt_of
from .states import Quantization


def stream_generate(
    model: Any,
    tokenizer: Any,
    prompt: Any,
    max_tokens: int = 256,
    draft_model: Any = None,
    *,
    cache_salt: str | None = None,
    snapshot_at: Iterable[int] = (),
    **options: Any,
) -> Iterator[Any]:
    """Like `mlx_lm.stream_generate`, for models from `load` or `sharded_load`. Each response also has `cached_tokens`.

    Only prompts with the same `cache_salt` share entries. `snapshot_at` has lengths in tokens, such as the system
    prompt's, at which a sliding-window or recurrent model should be able to resume.
    """
    for name in ("prompt_cache", "input_embeddings"):
        if options.pop(name, None) is not None:
            raise InvalidRequestError(f"The prefix cache knows only tokens. To pass {name}, use mlx-lm's own function.")
    if not (tokens := _tokens(tokenizer, prompt)):
        raise InvalidRequestError("The prompt is empty.")
    salt, window = salt_of(cache_salt), options.get("max_kv_size") if draft_model is None else None
    # On another stream, the ranks' messages could overtake those of the last generation's final step.
    with extras.load("mlx.core").stream(options.get("stream", extras.load("mlx_lm.generate").generation_stream)):
        job = _looked_up(SharedStates(model, draft_model, _quantization(options), window), tokens, salt)
        state, cached = job.resume()
    job.stop_within(sorted({*turns.of_text(tokenizer, tokens), *snapshot_at}, reverse=True), cached)
    yield from job.generate(state, cached, tokenizer=tokenizer, max_tokens=max_tokens, **options)
    if draft_model is None:  # Otherwise the state may end in tokens that were guessed and refused.
        job.store(state, job.with_reply())
    job.wait_for_writes()


def generate(model: Any, tokenizer: Any, prompt: Any, verbose: bool = False, **options: Any) -> str:
    """Like `mlx_lm.generate`, with the options of `stream_generate`."""
    text = ""
    for response in stream_generate(model, tokenizer, prompt, **options):
        text += response.text
        if verbose:
            print(response.text, end="", flush=True)
    if verbose:
        print(f"\nPrompt: {response.prompt_tokens} tokens, {response.cached_tokens} of them cached")
        print(f"Tokens a second: {response.prompt_tps:.1f} in prefill, {response.generation_tps:.1f} in generation")
    return text


def _looked_up(shared: SharedStates, tokens: list[int], salt: bytes) -> Prompt:
    """Ranks that resumed at different tokens would hang, so those that found more look again for less."""
    found = shared.find(tokens, salt)
    while shared.ranks and len(lengths := {length for (length,) in shared.ranks.gather([found.length])}) > 1:
        if found.length > min(lengths):
            found = shared.find(tokens, salt, limit=min(lengths))
    return Prompt(shared, tokens, salt, found)


def _tokens(tokenizer: Any, prompt: Any) -> list[int]:
    if not isinstance(prompt, str):
        return list(prompt.tolist() if hasattr(prompt, "tolist") else prompt)
    has_opening = tokenizer.bos_token is not None and prompt.startswith(tokenizer.bos_token)
    return list(tokenizer.encode(prompt, add_special_tokens=not has_opening))


def _quantization(options: dict[str, Any]) -> Quantization | None:
    """Puts the defaults into `options`, so that mlx-lm uses what the identity says."""
    if options.get("kv_bits") is None:
        return None
    options.setdefault("quantized_kv_start", extras.load("mlx_lm.generate").DEFAULT_QUANTIZED_KV_START)
    options.setdefault("kv_group_size", 64)
    return Quantization(*(options[name] for name in Quantization._fields))
