"""Names all that shapes a model's state, except the tokens and the salt. What is left out gives wrong answers."""

from __future__ import annotations

import hashlib
import json
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._arrays import extras
from ...broker import Broker
from ...errors import InvalidRequestError
from ...weights import Weights
from .._entries import LAYOUT
from .._mlx_ranks import Ranks
from . import states
from .states import Quantization, State

_ADAPTER_FILES = ("adapter_config.json", "adapters.safetensors")
_DIGEST_BYTES = 32

_origins: dict[int, Origin] = {}
"""By the model's id, as a module of MLX is a dict, and has no hash."""


class UnsharedError(Exception):
    """The model's states must stay in this process. The message says why."""


class Origin:
    """How a model was loaded. It must not refer to the model, which would then never be freed."""

    def __init__(
        self,
        model: Any,
        broker: Broker,
        weights: Weights,
        *,
        engine: str,
        config: Mapping[str, Any],
        overrides: Mapping[str, Any] | None,
        adapter: str,
        ranks: Ranks | None,
    ) -> None:
        self.broker = broker
        self.ranks = ranks
        self._weights = weights
        self._fields = {"engine": engine, "overrides": _as_json(overrides or {}), "adapter": adapter}
        self._has_dynamic_rope = 'type": "dynamic"' in _as_json(config)
        self._parameters = {name: weakref.ref(array) for name, array in _parameters(model).items()}
        self._fingerprints: list[bytes] = []

    def describe(self, model: Any) -> dict[str, str]:
        """Every rank must call this at the same point."""
        self._fingerprints = self._fingerprints or self._gather_fingerprints()
        if self._has_dynamic_rope:
            raise UnsharedError("with dynamic rope scaling, a token's keys depend on how many tokens follow it")
        now = _parameters(model)
        if now.keys() != self._parameters.keys() or any(
            now[name] is not was() for name, was in self._parameters.items()
        ):
            raise UnsharedError("its parameters have changed since it was loaded")
        return {"weights": ",".join(digest.hex() for digest in self._fingerprints), **self._fields}

    def _gather_fingerprints(self) -> list[bytes]:
        """A rank's node has only its share of the weights, but its state depends on every share."""
        own, problem = bytes(_DIGEST_BYTES), "another rank has no fingerprint of its weights"
        try:
            own = bytes.fromhex(self._weights.fingerprint.removeprefix("sha256:"))
        except Exception as failure:  # The other ranks are waiting for this one.
            problem = f"the broker gave no fingerprint of its weights ({failure})"
        found = [bytes(row) for row in self.ranks.gather(list(own))] if self.ranks else [own]
        if bytes(_DIGEST_BYTES) in found:
            raise UnsharedError(problem)
        return found


def remember(model: Any, origin: Origin) -> None:
    _origins[id(model)] = origin
    weakref.finalize(model, _origins.pop, id(model))


def origin_of(model: Any) -> Origin:
    if id(model) not in _origins:
        raise InvalidRequestError(
            "The prefix cache must know a model's weights. Load it with boltmem.engines.mlx_lm.load or sharded_load."
        )
    return _origins[id(model)]


def of_models(model: Any, draft: Any, empty: State, quantization: Quantization | None) -> dict[str, str]:
    """The weights and the configuration settle the dtype of the keys and values."""
    mx = extras.load("mlx.core")
    fields = origin_of(model).describe(model)
    if draft is not None:
        fields |= {f"draft {name}": value for name, value in origin_of(draft).describe(draft).items()}
    if unknown := states.unknown_classes(empty):
        raise UnsharedError(f"boltmem does not know its cache class {min(unknown)}")
    return fields | {
        "layout": LAYOUT,
        "backend": "cpu" if mx.default_device().type == mx.cpu else "metal" if mx.metal.is_available() else "cuda",
        "layers": states.describe(empty),
        "quantization": _as_json(quantization._asdict() if quantization else {}),
    }


def of_adapter(folder: str) -> str:
    """A missing file is left for mlx-lm to report."""
    digests = []
    for path in filter(Path.exists, (Path(folder, name) for name in _ADAPTER_FILES)):
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        digests.append(digest.hexdigest())
    return ",".join(digests)


def _parameters(model: Any) -> dict[str, Any]:
    return dict(extras.load("mlx.utils").tree_flatten(model.parameters()))


def _as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=repr)
