"""Views of a held region's memory for numpy, DLPack, PyTorch and MLX."""
