"""Finds, loads, fetches and unloads models in shared memory. `loading` is the way in."""
