"""Tiny float32 models for each of mlx-lm's cache classes, and prompts for them. A token is one character."""

import importlib
import itertools
import json
import random
import string

import mlx.core as mx
import mlx_lm
from mlx.utils import tree_flatten
from mlx_lm.tuner.utils import linear_to_lora_layers

import tiny_models

CHUNK = 256
IMAGE_TOKENS = ("<|image_start|>", "<|patch|>", "<|image_end|>")
_IMAGE_TEMPLATE = (
    "{% for message in messages %}{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{{ part.text or '<|patch|>' }}{% endfor %}{% endif %}{% endfor %}"
)
_SIZES = {
    "vocab_size": 260,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "rms_norm_eps": 1e-6,
    "rope_theta": 10_000.0,
    "max_position_embeddings": 4096,
    "tie_word_embeddings": False,
}
_MAMBA = {"num_heads": 2, "state_size": 16, "conv_kernel": 4, "n_groups": 1, "use_bias": False, "use_conv_bias": True}
_LLAMA4 = {"interleave_moe_layer_step": 9, "num_experts_per_tok": 1, "num_local_experts": 1, "use_qk_norm": True}
CONFIGS = {
    "plain": {"model_type": "llama"},
    "sliding": {"model_type": "gemma3_text", "sliding_window": 48, "sliding_window_pattern": 2},
    "wide-window": {"model_type": "gemma3_text", "sliding_window": 400, "sliding_window_pattern": 2},
    "recurrent": {
        "model_type": "mamba2",
        "head_dim": 32,
        "expand": 1,
        "layer_norm_epsilon": 1e-6,
        "time_step_limit": [0.0, 100.0],
        "time_step_rank": "auto",
        **_MAMBA,
    },
    # Each layer is a CacheList of a recurrent state and a plain cache.
    "hybrid": {
        "model_type": "falcon_h1",
        "mamba_d_ssm": 64,
        "mamba_d_head": 32,
        "mamba_n_heads": 2,
        "mamba_d_state": 16,
    },
    "chunked": {
        "model_type": "llama4",
        "text_config": _SIZES
        | _LLAMA4
        | {"model_type": "llama4_text", "attention_bias": False, "attention_chunk_size": 100, "rope_scaling": None}
        | {"intermediate_size_mlp": 64, "num_hidden_layers": 4},
    },
    "vision": {"model_type": "llama", "processor_type": "muse_spark", "vision_config": {"patch_size": 14}},
    # It can be sharded in both ways, and in a pipeline only one rank has a window.
    "two-kinds": {
        "model_type": "ministral3",
        "layer_types": ["sliding_attention", "full_attention"],
        "sliding_window": 48,
        "rope_parameters": {
            "rope_theta": 10_000.0,
            "llama_4_scaling_beta": 0.1,
            "original_max_position_embeddings": 4096,
        },
    },
}


def save(folder, kind, seed=0, dtype=mx.float32, change=lambda weights: None):
    """The weights are large enough for the output to depend on all of the state."""
    config = _SIZES | CONFIGS[kind]
    module = importlib.import_module(f"mlx_lm.models.{config['model_type']}")
    mx.random.seed(seed)
    model = module.Model(module.ModelArgs.from_dict(json.loads(json.dumps(config))))
    weights = {
        name: (0.15 * mx.random.normal(array.shape) if array.ndim > 1 else array).astype(dtype)
        for name, array in tree_flatten(model.parameters())
    }
    change(weights)
    folder.mkdir(exist_ok=True)
    mx.save_safetensors(str(folder / "model.safetensors"), weights)
    (folder / "config.json").write_text(json.dumps(config))
    tiny_models.tokenizer(*(_IMAGE_TEMPLATE, IMAGE_TOKENS) if kind == "vision" else ()).save_pretrained(folder)
    return folder


def save_adapter(folder, model_folder):
    """Another one each time."""
    model, _ = mlx_lm.load(str(model_folder))
    settings = {"num_layers": 2, "lora_parameters": {"rank": 4, "scale": 20.0, "dropout": 0.0}}
    model.freeze()
    linear_to_lora_layers(model, *settings.values())
    trained = {name: 0.1 * mx.random.normal(array.shape) for name, array in tree_flatten(model.trainable_parameters())}
    mx.save_safetensors(str(folder / "adapters.safetensors"), trained)
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    return folder


_letters = random.Random(1)
_openings = itertools.cycle(string.digits + string.punctuation)


def text(length):
    """One that no cache has seen. A server's own cache would reuse even a first character that a recent one had."""
    return next(_openings) + "".join(_letters.choices(string.ascii_lowercase, k=length - 1))
