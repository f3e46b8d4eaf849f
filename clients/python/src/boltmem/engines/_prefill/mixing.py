"""Whether one engine may continue from another's keys and values, as far as their descriptions show."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from .protocol import Description, PrefillError

ARCHITECTURES = ("llama", "qwen2", "qwen3")
"""mlx-lm and Transformers lay out these models' keys and values alike."""
ROPE_TYPES = ("default", "linear", "llama3", "yarn")
"""With any other, a token's keys may depend on how many tokens follow it."""
_ROPE_SCALING = ("factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings")


def vocabulary_of(tokenizer: Any) -> tuple[str, int]:
    """A digest of what each token id stands for, and the number of ids."""
    tokens = sorted(tokenizer.get_vocab().items())
    return hashlib.sha256(json.dumps(tokens).encode()).hexdigest(), 1 + max(number for _, number in tokens)


def rope_of(theta: float | None, scaling: Mapping[str, Any] | None) -> dict[str, Any]:
    scaling = scaling or {}
    rope = {"type": scaling.get("type") or scaling.get("rope_type", "default"), "theta": theta}
    return rope | {name: scaling[name] for name in _ROPE_SCALING if scaling.get(name) is not None}


def check(here: Description, there: Description, *, other_weights: bool) -> None:
    """For models whose identities differ."""
    if problem := _difference(here, there, other_weights):
        raise PrefillError("refused", f"It serves {there.name}, and {problem}.")


def _difference(here: Description, there: Description, other_weights: bool) -> str | None:
    if here.architecture not in ARCHITECTURES or there.architecture not in ARCHITECTURES:
        names = here.identity.keys() | there.identity.keys()
        differing = sorted(name for name in names if here.identity.get(name) != there.identity.get(name))
        return (
            f"its entries differ from this server's in {', '.join(differing)}. Such entries are used only for "
            f"{', '.join(ARCHITECTURES)}, with no sliding window, draft model or quantized cache on the prefill server"
        )
    if here.architecture != there.architecture:
        return f"its architecture is {there.architecture}, where this model's is {here.architecture}"
    if here.layers != there.layers:
        return f"it has {there.layers} layers, where this model has {here.layers}"
    if here.vocabulary != there.vocabulary:
        return "its tokenizer is not this model's"
    # An engine may fill in a default that the other leaves out.
    if any(here.rope[name] != there.rope[name] for name in here.rope.keys() & there.rope.keys()):
        return f"its rope setting is {json.dumps(there.rope)}, where this model's is {json.dumps(here.rope)}"
    if here.rope["type"] not in ROPE_TYPES:
        return f"rope scaling of the type {here.rope['type']} cannot be mixed"
    if here.weights != there.weights and not other_weights:
        return "its weights are not this model's. If it is the same model in another form, add --prefill-other-weights"
    return None
