"""Compares boltmem-prefill's engine on a GPU with Transformers alone, for a Llama of 8B shape with random weights.

It starts a broker of its own from the jar, and exits with 1 if the target is missed or an entry has a wrong bit.
"""

import argparse
import importlib
import os
import sys
import time
import types
from typing import Any

import numpy as np

import boltmem
from boltmem.engines import _entries
from boltmem.engines._prefill.protocol import MAX_STEP_TOKENS, Job
from boltmem.engines._prefill.transformers_engine import TransformersEngine
from harness import report, rig
from harness.rows import Row, Target, in_turns

torch, transformers = map(importlib.import_module, ("torch", "transformers"))
SHAPE = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "vocab_size": 128256}
HEADS = {"num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 1 << 17}


def check_entries(cache: boltmem.PrefixCache, job: Job, past: Any) -> None:
    with cache.lookup(cache.keys(job.tokens, job.salt)) as hit:
        chunks = [_entries.unpack(entry.numpy(), _entries.tokens_of(index)) for index, entry in enumerate(hit)]
    for number, layer in enumerate(past.layers):
        for name in ("keys", "values"):
            stored = np.concatenate([chunk[f"{number}.{name}"].values for chunk in chunks], axis=2)
            if not np.array_equal(stored, getattr(layer, name).view(torch.uint16).cpu().numpy()):
                sys.exit(f"The entries differ from the engine's cache in layer {number}'s {name}.")


def measure(broker: boltmem.Broker, length: int, rounds: int) -> list[Row]:
    with torch.device("cuda"):
        config = transformers.LlamaConfig(**SHAPE, **HEADS)
        model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16).eval()
    usual_attention, tokenizer = model.config._attn_implementation, types.SimpleNamespace(get_vocab=lambda: {"a": 0})
    engine = TransformersEngine(broker, model, tokenizer, "random", torch.device("cuda"))
    own_attention, cache = model.config._attn_implementation, broker.prefix_cache(engine.description.identity)
    tokens = torch.randint(config.vocab_size, (1, length), device="cuda")
    latest: dict[str, Any] = {}
    model.register_forward_hook(lambda module, inputs, output: latest.update(past=output.past_key_values))

    def alone(step: int) -> float:
        model.set_attn_implementation(usual_attention)
        past, start = transformers.DynamicCache(), time.perf_counter()
        with torch.inference_mode():
            for piece in tokens.split(step, 1):
                model(input_ids=piece, past_key_values=past, use_cache=True)
        torch.cuda.synchronize()
        return time.perf_counter() - start

    def into_cache(cached: int) -> float:
        model.set_attn_implementation(own_attention)
        job = Job(tokens[0].tolist(), os.urandom(16), [], {})
        list(engine.prefill(job._replace(tokens=job.tokens[:cached])))
        seconds = rig.seconds(lambda: list(engine.prefill(job)))
        check_entries(cache, job, latest["past"])
        return seconds

    contenders = {
        "one pass": lambda: alone(length),
        "steps": lambda: alone(MAX_STEP_TOKENS),
        "ours": lambda: into_cache(0),
        "resumed": lambda: into_cache(length // 4 * 3),
    }
    times = in_turns(contenders, rounds, warm_ups=3)
    work, peer = f"{length:,} tokens into the cache", "Transformers alone, in one pass"
    target = Target("at most", 1.11)  # At least 0.9 of its rate.
    return [
        Row(work, "s", times["ours"], "Transformers alone, in the same steps", times["steps"], target),
        Row(work, "s", times["ours"], peer, times["one pass"], target),
        Row("The same, with three quarters cached", "s", times["resumed"], peer, times["one pass"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=8192, choices=[2048 << n for n in range(7)])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device.")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Transformers {transformers.__version__}")
    room = 3 * options.tokens * 128 * rig.KIB
    with rig.broker("bench", {"boltmem.capacity": room, "boltmem.cache.memory": room}) as broker:
        rows = measure(broker, options.tokens, options.rounds)
    print(report.as_text(rows, {}))
    sys.exit(any(row.met is False for row in rows))


if __name__ == "__main__":
    main()
