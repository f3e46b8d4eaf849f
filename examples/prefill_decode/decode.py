"""Decodes from a KV cache that arrives layer by layer, and checks the result against a run without a cache."""

from __future__ import annotations

import argparse

import mlx.core as mx  # type: ignore[import-not-found, unused-ignore]
from model import DEFAULT_PROMPT, LAYERS, Model, cache_shape, tokens_of

import boltmem

NEW_TOKENS = 8
TOLERANCE = 1e-3


def can_share(region: boltmem.Region) -> bool:
    try:
        region.mlx(shape=1)
    except boltmem.CannotShareError as why:
        print(f"Copying each layer into MLX. {why}")
        return False
    print("Sharing each layer with MLX, without a copy.")
    return True


def decode(model: Model, region: boltmem.Region, prompt: list[int], timeout: float) -> tuple[list[int], mx.array]:
    """Returns the new tokens, and the logits that chose them."""
    shape = cache_shape(len(prompt) - 1)
    if region.shape != shape:
        raise SystemExit(f"The cache has shape {region.shape}, not {shape}. Give both programs the same prompt.")
    copy = not can_share(region)
    caches: dict[int, mx.array] = {}
    tokens, logits = prompt[-1:], []
    for _ in range(NEW_TOKENS):
        state = model.embed(tokens[-1:])
        for layer in range(LAYERS):
            if layer not in caches:
                region.wait(signal=layer + 1, timeout=timeout)
                caches[layer] = region.mlx(offset=layer * region.size // LAYERS, shape=shape[1:], copy=copy)
            state, caches[layer] = model.layer(layer, state, caches[layer])
            mx.eval(state)  # MLX is lazy, and would otherwise start only once the last layer is here.
        logits.append(model.logits(state)[0])
        tokens.append(int(mx.argmax(logits[-1])))
    return tokens[1:], mx.stack(logits)


def logits_without_cache(model: Model, tokens: list[int]) -> mx.array:
    state = model.embed(tokens)
    for layer in range(LAYERS):
        state, _ = model.layer(layer, state)
    return model.logits(state)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="kv-example", help="the region's name")
    parser.add_argument("--prompt", default=DEFAULT_PROMPT)
    parser.add_argument("--timeout", type=float, default=120, help="seconds to wait for each layer")
    options = parser.parse_args()
    model, prompt = Model(), tokens_of(options.prompt)
    try:
        with boltmem.connect(local=True) as broker:
            region = broker.open(options.name, signal=1, timeout=options.timeout)
            tokens, logits = decode(model, region, prompt, options.timeout)
            region.delete()
    except boltmem.BoltmemError as error:
        raise SystemExit(f"Decode failed: {error}") from None
    expected = logits_without_cache(model, prompt + tokens[:-1])[-NEW_TOKENS:]
    difference = float(mx.abs(logits - expected).max())
    if not difference <= TOLERANCE:
        raise SystemExit(f"Wrong result: the logits differ by {difference:.2g} from a run without a cache.")
    print(f"Decoded {tokens}. The logits match a run without a cache, within {difference:.2g}.")


if __name__ == "__main__":
    main()
