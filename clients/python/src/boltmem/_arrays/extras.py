"""Imports the optional packages when they are first needed."""

from __future__ import annotations

import importlib
from typing import Any

from ..errors import InvalidRequestError
from .dtypes import Dtype


def load(module: str, extra: str | None = None) -> Any:
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as cause:
        if cause.name not in (package, module):
            raise
        need = f"This needs {package}" if extra else f".{package}() needs {package}"
        raise ModuleNotFoundError(f'{need}: pip install "boltmem[{extra or package}]"', name=package) from None


def dtype_in(module: Any, dtype: Dtype) -> Any:
    found = getattr(module, dtype.name, None) or getattr(module, dtype.name + "_", None)
    if found is None:
        raise InvalidRequestError(f"{module.__name__} {module.__version__} has no {dtype.name}. Pass another dtype.")
    return found
