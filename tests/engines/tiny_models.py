"""Small models with random weights, which the real engines make and save."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TOKENS = [[5, 80, 17, 200, 3, 99, 42]]
_TEMPLATE = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}assistant:"
_SIZES = {
    "vocab_size": 260,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "initializer_range": 0.1,
    "bos_token_id": 256,
    "eos_token_id": 256,
    "pad_token_id": 256,
}
ARCHITECTURES = {
    "dense": ("llama", {"tie_word_embeddings": False}),
    "tied": ("qwen3", {"tie_word_embeddings": True}),
    # mlx-lm takes this one's head away as it reads the weights.
    "gemma": ("gemma3_text", {"sliding_window": 4, "num_hidden_layers": 6}),
    "experts": ("qwen3_moe", {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 256}),
    "mixtral": ("mixtral", {"num_local_experts": 4}),
}


def save(folder, kind, seed=0, **sizes):
    model_type, fields = ARCHITECTURES[kind]
    # On the CPU, MLX multiplies by experts only in float32.
    dtype = torch.float32 if kind in ("experts", "mixtral") else torch.bfloat16
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(model_type, **_SIZES | fields | sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    model.save_pretrained(folder, max_shard_size=max(300_000, model.num_parameters() // 2))
    # Transformers has renamed some fields since most such models were published, and mlx-lm reads the earlier names.
    saved = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({"rope_theta": 10_000.0} | fields | sizes | saved))
    tokenizer().save_pretrained(folder)
    return folder


def save_float32(folder, model_type, **fields):
    """Also with random biases and norms, which a new model lacks."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **_SIZES | fields)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data += 0.2 * torch.randn(parameter.shape)
    model.save_pretrained(folder)
    change_config(folder, rope_theta=10_000.0)
    tokenizer().save_pretrained(folder)
    return folder


def change_config(folder, **fields):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | fields))


def tokenizer(template=_TEMPLATE, special=("<a>", "<b>", "<c>")):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    letters = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    letters.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    letters.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=letters,
        eos_token="<end>",
        extra_special_tokens=list(special),
        chat_template=template,
    )


def weight_bytes(folder):
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))
