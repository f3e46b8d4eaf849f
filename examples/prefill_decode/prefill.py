"""Computes a prompt's KV cache, and pushes each layer to the decode node while it computes the next."""

from __future__ import annotations

import argparse

import numpy as np
from model import DEFAULT_PROMPT, LAYERS, Model, cache_shape, tokens_of

import boltmem


def prefill(broker: boltmem.Broker, tokens: list[int], name: str, node: str) -> None:
    model = Model()
    region = broker.create(shape=cache_shape(len(tokens)), dtype="float32", name=name)
    layer_bytes = region.size // LAYERS
    state = model.embed(tokens)
    transfers: list[boltmem.Transfer] = []
    for layer in range(LAYERS):
        state, cache = model.layer(layer, state)
        region.numpy()[layer] = np.asarray(cache)  # MLX cannot compute into given memory, so this is a copy.
        transfer = broker.push(
            region,
            node,
            # By id after the first, so that a destination removed after a failure is not made anew, with holes.
            transfers[0].destination_id if transfers else name,
            create=not transfers,
            follow=not transfers,
            ttl_seconds=None if transfers else 600,
            segments=[(layer * layer_bytes, layer * layer_bytes, layer_bytes)],
            signal=layer + 1,
            seal=layer == LAYERS - 1,
        )
        transfers.append(transfer)
    # The region goes when this process ends, which would fail a destination that is not sealed yet.
    for transfer in transfers:
        transfer.wait(timeout=60)
    print(f"Sent {LAYERS} layers, {region.size} bytes, to {node} over {transfers[-1].transport}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("node", help="the decode node's name")
    parser.add_argument("--name", default="kv-example", help="the region's name")
    parser.add_argument("--prompt", default=DEFAULT_PROMPT)
    options = parser.parse_args()
    try:
        with boltmem.connect(local=True) as broker:
            prefill(broker, tokens_of(options.prompt)[:-1], options.name, options.node)
    except boltmem.BoltmemError as error:
        raise SystemExit(f"Prefill failed: {error}") from None


if __name__ == "__main__":
    main()
