"""Connects mlx-lm's prompt caches to the cluster's prefix cache."""
