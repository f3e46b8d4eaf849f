"""How a model is written down: safetensors headers, shard names, the manifest and the tar of small files."""
