"""The benchmarks that `run.py` runs. Each has a `measure()` that returns its rows."""
