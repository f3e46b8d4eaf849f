"""The engines' side of the `models` benchmark. It runs under tools/python-for-engines, in a new process each time."""

from __future__ import annotations

import importlib
import sys
import time

import boltmem

TOKENS = [[5, 80, 17, 200, 3, 99, 42]]


def make(folder: str) -> None:
    """A Llama of 2.1 GiB with random weights. MLX is far too slow on the CPU with any type but float32."""
    library = importlib.import_module("transformers")
    sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 11, "vocab_size": 1024}
    library.LlamaForCausalLM(library.LlamaConfig(**sizes)).save_pretrained(folder, max_shard_size="1100MB")
    tokenizers = importlib.import_module("tokenizers")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(1024)}, "0"))
    library.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="2").save_pretrained(folder)


def first_token(engine: str, loader: str, source: str) -> None:
    """Prints the token, and when the engine's imports had ended."""
    library = importlib.import_module(engine)
    importlib.import_module("mlx_lm.models.llama" if engine == "mlx_lm" else "transformers.models.llama.modeling_llama")
    _ = importlib.import_module("transformers").AutoTokenizer
    imported = time.time()
    if loader == "boltmem":
        model, _ = importlib.import_module(f"boltmem.engines.{engine}").load(source)
    elif engine == "mlx_lm":
        model, _ = library.load(source)
    else:
        model, _ = library.AutoModelForCausalLM.from_pretrained(source), library.AutoTokenizer.from_pretrained(source)
    if engine == "mlx_lm":
        logits = model(importlib.import_module("mlx.core").array(TOKENS))
    else:
        torch = importlib.import_module("torch")
        with torch.no_grad():
            logits = model(torch.tensor(TOKENS)).logits
    print(logits[0, -1].argmax().item(), imported, time.time())


def attach(name: str, view: str) -> None:
    """Prints the seconds until every tensor has a view."""
    importlib.import_module(view)
    broker = boltmem.connect()
    start = time.perf_counter()
    views = [getattr(tensor, view)() for tensor in broker.tensors(name).values()]
    print(time.perf_counter() - start, len(views))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
