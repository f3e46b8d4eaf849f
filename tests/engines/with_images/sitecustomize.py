"""Lets a Llama take images, in a server that has this folder on its path. mlx-lm's own model for them needs Metal."""

import mlx.core as mx
from mlx_lm.models import llama

_PATCH = 258


def embed_inputs(model, tokens, *, pixel_values):
    """An image's tokens become its mean redness."""
    (pixels,) = pixel_values
    return mx.where((tokens == _PATCH)[:, None], pixels[0].mean(), model.model.embed_tokens(tokens))


llama.Model.embed_inputs = embed_inputs
