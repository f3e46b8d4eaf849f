"""The tensors of a loaded model, by name."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import time
from collections.abc import Iterator, Mapping

from ._core.broker import CoreBroker
from ._formats import manifest, small_files
from ._formats.manifest import FILES_LABEL, PART_LABEL, Part
from .errors import ConditionNotMetError, InvalidWeightsError, RegionGoneError, RegionNotFoundError
from .region import Region
from .tensor import Tensor

_ATTEMPTS = 5


class Weights(Mapping[str, Tensor]):
    """Comes from `Broker.load_model` or `tensors`. It holds the model's parts until it is closed."""

    def __init__(
        self,
        name: str,
        parts: list[Part],
        regions: list[Region],
        files: Region | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self._name = name
        self._parts = parts
        self._regions = regions
        self._files = files
        self._labels = dict(labels or {})
        self._held = regions if files is None else [*regions, files]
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

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        """The configuration, the tokenizer and the other small files, by name."""
        if self._files is None:
            return {}
        return small_files.unpack(self._files._bytes(self._files.size), f"{self.name}:files")

    @functools.cached_property
    def fingerprint(self) -> str:
        """A SHA-256 that follows the content and not the name. The first to ask waits while the broker hashes."""
        for region in self._held:
            with contextlib.suppress(ConditionNotMetError):  # Starts them all, so that they run side by side.
                region.checksum(timeout=0)
        checksums = [region.checksum() for region in self._held]
        parts = [part._replace(name=checksum) for part, checksum in zip(self._parts, checksums, strict=False)]
        of_files = "".join(checksums[len(parts) :]).encode()
        return "sha256:" + hashlib.sha256(manifest.encode(parts) + of_files).hexdigest()

    def close(self) -> None:
        """Drops the holds, as soon as the last view has gone. The model stays loaded."""
        for region in self._held:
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


def open_weights(broker: CoreBroker, name: str, timeout: float) -> Weights:
    """Starts again if the model goes while its parts are being opened, as they could then be another model's."""
    end = time.monotonic() + timeout
    for _ in range(_ATTEMPTS):
        left = max(0, end - time.monotonic())
        with broker.open(name, sealed=True, timeout=left) as whole, contextlib.ExitStack() as on_failure:
            try:
                weights = _open_parts(broker, whole, on_failure)
            except (InvalidWeightsError, RegionGoneError, RegionNotFoundError):
                if _is_live(broker, whole):
                    raise
                continue
            if _is_live(broker, whole):
                on_failure.pop_all()
                return weights
    raise RegionGoneError(f"Model {name} was replaced {_ATTEMPTS} times while it was being opened.")


def _is_live(broker: CoreBroker, region: Region) -> bool:
    try:
        broker.open(region).close()
    except RegionNotFoundError:
        return False
    return True


def _open_parts(broker: CoreBroker, whole: Region, opened: contextlib.ExitStack) -> Weights:
    model, parts = whole.name or whole.id, manifest.read(whole)
    regions = [_open_part(broker, model, part.name, part.size, opened) for part in parts]
    files = _open_part(broker, model, f"{model}:files", None, opened) if FILES_LABEL in whole.labels else None
    return Weights(model, parts, regions, files, whole.labels)


def _open_part(broker: CoreBroker, model: str, name: str, size: int | None, opened: contextlib.ExitStack) -> Region:
    try:
        region = opened.enter_context(broker.open(name))
    except RegionNotFoundError:
        problem = "is missing"
    else:
        if region.labels.get(PART_LABEL) != model:
            problem = f"lacks the label {PART_LABEL}={model}"
        elif size not in (None, region.size):
            problem = f"has {region.size} bytes, but the manifest says {size}"
        elif not region.sealed:
            problem = "is not sealed"
        else:
            return region
    raise InvalidWeightsError(f"Part {name} of {model} {problem}. Unload the model, and load or push it again.")
