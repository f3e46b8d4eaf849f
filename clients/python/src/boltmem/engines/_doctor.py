"""`boltmem doctor` runs each of these checks in a process of its own, since an engine can crash as it is imported."""

from __future__ import annotations

import json
import sys

from .. import _mlx_check
from .._arrays import extras
from .._common.json import Json, given
from ..errors import EngineError


def check(name: str) -> Json:
    """A finding's `status` and `detail`, and its `fix` if there is a problem."""
    try:
        return {"mlx-lm": _mlx_lm, "transformers": _transformers, "mlx": _sharing}[name]()
    except Exception as failure:  # A broken installation can raise anything.
        detail = str(failure) if isinstance(failure, EngineError) else f"{type(failure).__name__}: {failure}"
        return _finding(
            "warning", detail, f'run {sys.executable} -m pip install "boltmem[{name}]", or install {name} again'
        )


def _finding(status: str, detail: str, fix: str | None = None) -> Json:
    return given(status=status, detail=detail, fix=fix)


def _mlx_lm() -> Json:
    from . import mlx_server

    mlx_server.checked_server()
    return _finding("ok", "it has all that boltmem-mlx-server calls")


def _transformers() -> Json:
    from . import transformers

    transformers.checked_libraries()
    return _finding("ok", f"it is within the tested {transformers.TESTED}")


def _sharing() -> Json:
    if not extras.load("mlx.core").metal.is_available():
        return _finding(
            "info", "it copies: MLX has no Metal here, so each process has its own copy of a model's weights"
        )
    # A model's regions are sealed.
    outcome, text = _mlx_check.check(sealed=True)
    if outcome == "PASSED":
        return _finding("ok", f"it shares: {text}")
    if outcome == "SKIPPED":
        return _finding("notMeasured", f"this needs a running broker on this machine. {text}")
    return _finding("warning", f"it does not share: {text}", f"run {sys.executable} -m pip install --upgrade mlx")


if __name__ == "__main__":
    print("\n" + json.dumps(check(sys.argv[1])))
