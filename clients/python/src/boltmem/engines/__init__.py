"""Loads models from shared memory into inference engines: `from boltmem.engines import mlx_lm, transformers`."""
