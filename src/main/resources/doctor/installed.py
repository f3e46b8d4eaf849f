"""What a Python has installed, for `boltmem doctor`. It imports no engine, and works without the boltmem package."""

import contextlib
import importlib.metadata
import importlib.util
import json
import platform
import sys


def installed() -> "dict[str, object]":
    packages = {}
    for name in ("mlx", "mlx-lm", "transformers", "torch"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            packages[name] = importlib.metadata.version(name)
    problem = None
    try:
        packages["boltmem"] = importlib.import_module("boltmem").__version__
        if not (importlib.util.find_spec("boltmem.engines") and importlib.util.find_spec("boltmem.engines._doctor")):
            problem = f"its boltmem {packages['boltmem']} is too old to check the engines"
    except (ImportError, AttributeError) as failure:
        # A folder that only has the name imports as an empty package.
        absent = isinstance(failure, AttributeError) or failure.name == "boltmem"
        problem = "it has no boltmem package" if absent else f"its boltmem package cannot be imported: {failure}"
    return {
        "executable": sys.executable,
        "version": platform.python_version(),
        "packages": packages,
        "problem": problem,
    }


print("\n" + json.dumps(installed()))
