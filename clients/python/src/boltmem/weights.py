"""The tensors of a loaded model, by name."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from . import _manifest
from ._manifest import PART_LABEL, Part
from .errors import InvalidWeightsError, RegionNotFoundError
from .region import Region
from .tensor import Tensor

if TYPE_CHECKING:
    from .broker import Broker


class Weights(Mapping[str, Tensor]):
    """Comes from `Broker.load_safetensors` or `tensors`. It holds the model's parts until it is closed."""

    def __init__(self, name: str, parts: list[Part], regions: list[Region]) -> None:
        self._name = name
        self._parts = parts
        self._regions = regions
        self._tensors = {
            entry.name: Tensor(region, entry)
            for part, region in zip(parts, regions, strict=True)
            for entry in part.tensors
        }

    @property
    def name(self) -> str:
        return self._name

    @property
    def metadata(self) -> dict[str, str]:
        """The files' `__metadata__`. Where they disagree, the last file's."""
        return {key: value for part in self._parts for key, value in part.metadata.items()}

    def close(self) -> None:
        """Drops the holds, as soon as the last view has gone. The model stays loaded."""
        for region in self._regions:
            region.close()

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __enter__(self) -> Weights:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<boltmem.Weights {self.name}, {len(self)} tensors in {len(self._parts)} parts>"


def open_weights(broker: Broker, name: str, timeout: float) -> Weights:
    with broker.open(name, sealed=True, timeout=timeout) as manifest:
        model, parts = manifest.name or name, _manifest.read(manifest)
    with contextlib.ExitStack() as on_failure:
        regions = [on_failure.enter_context(_open_part(broker, model, part)) for part in parts]
        for part, region in zip(parts, regions, strict=True):
            if (misfit := _misfit(model, part, region)) is not None:
                raise _damaged(model, part, misfit)
        on_failure.pop_all()
    return Weights(model, parts, regions)


def _open_part(broker: Broker, model: str, part: Part) -> Region:
    try:
        return broker.open(part.name)
    except RegionNotFoundError:
        raise _damaged(model, part, "is missing") from None


def _misfit(model: str, part: Part, region: Region) -> str | None:
    if region.labels.get(PART_LABEL) != model:
        return f"lacks the label {PART_LABEL}={model}"
    if region.size != part.size:
        return f"has {region.size} bytes, but the manifest says {part.size}"
    return None if region.sealed else "is not sealed"


def _damaged(model: str, part: Part, how: str) -> InvalidWeightsError:
    return InvalidWeightsError(f"Part {part.name} of {model} {how}. Unload the model, and load or push it again.")
