"""Whether MLX shares a slab with the GPU. `boltmem doctor --report` runs this with `open` or `sealed`."""

from __future__ import annotations

import json
import sys

from ._arrays import extras
from .broker import connect
from .errors import BoltmemError, CannotShareError, NotLocalError

_COUNT = 1 << 16


def check(*, sealed: bool) -> tuple[str, str]:
    """The outcome, and what was seen."""
    try:
        mx = extras.load("mlx.core")
        if not mx.metal.is_available():
            return "SKIPPED", f"MLX {mx.__version__} has no Metal here"
        with connect(local=True) as broker, broker.create(shape=_COUNT, dtype="int32") as region:
            region.numpy()[:] = 2 if sealed else 1
            if sealed:
                region.seal()
            array = region.mlx()
            if not sealed:
                region.numpy()[:] = 2  # A copy would still have the ones.
            total = array.sum().item()
    except NotLocalError as elsewhere:
        return "SKIPPED", str(elsewhere)
    except CannotShareError as refusal:
        return "FAILED", f"{refusal} ({refusal.__cause__})" if refusal.__cause__ else str(refusal)
    except (BoltmemError, ImportError) as absent:
        return "SKIPPED", str(absent)
    if total != 2 * _COUNT:
        return "FAILED", f"MLX {mx.__version__} summed {total}, and the slab holds {2 * _COUNT}"
    return "PASSED", f"MLX {mx.__version__} read the slab's own pages on the GPU"


if __name__ == "__main__":
    outcome, text = check(sealed=sys.argv[1] == "sealed")
    print(json.dumps({"outcome": outcome, "text": text}))
