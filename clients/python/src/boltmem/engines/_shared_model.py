"""The form in which an engine shares a model: as it was loaded, or as a copy that the engine has prepared.

Where an engine rewrites weights at load, as when it stacks experts or takes one rank's slice, the first process
publishes the finished parameters, and later ones map those.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._arrays import extras
from .._formats import manifest
from .._formats.manifest import FILES_LABEL, PREPARED_FOR_LABEL, PREPARED_FROM_LABEL, Part
from .._models import catalog, from_arrays, loading, locating, publishing, spooling
from .._models.on_disk import digest
from ..broadcast import Broadcast
from ..broker import Broker
from ..errors import BoltmemError, DeadlineError, NameTakenError, RegionGoneError
from ..weights import Weights

REWRITTEN_SHARE = 0.01
"""Up to this share of the bytes, each process keeps what it rewrote to itself, as for a few shifted norms."""

_ORIGINAL_MANIFEST = "boltmem.original.json"
_LOCK_SECONDS = 3600


class SharedModel:
    """Within its `with` block, no other process of this user prepares the same copy."""

    def __init__(
        self,
        broker: Broker,
        source: str | os.PathLike[str],
        revision: str | None,
        engine: str,
        options: object,
        *,
        replace: bool,
        whole: bool = True,
        brought: list[str] | None = None,
    ) -> None:
        """`engine` and `options` have all that shapes a prepared copy. Unless `whole`, the model need not fit.

        `brought` gets the names of the models that were not on this node before, also if the load then fails.
        """
        self._broker = broker
        self._client = broker._client
        self._engine = engine
        self._replace = replace
        self._locate = functools.partial(
            locating.locate, broker, source, None, revision, replace=replace, any_name=True, must_fit=whole
        )
        self.located = self._locate()
        self._options = options
        self._remote: spooling.Remote | None = None
        self._exits = contextlib.ExitStack()
        self._brought = [] if brought is None else brought

    def __enter__(self) -> SharedModel:
        if self._exits.enter_context(_exclusive_lock(self._client.session.address.socket + self._prepared_name())):
            self.located = self._locate()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def prepared(self) -> Weights | None:
        """The prepared copy, from this node or a peer, if there is one."""
        name = self._prepared_name()
        if any(entry["state"] == "whole" for entry in catalog.settled(self._client, name)):
            return self._broker.tensors(name)
        if self.located.disk is not None or self.located.node == self._client.node:
            return None
        peer = next((entry["node"] for entry in self._broker.models(name) if entry["state"] == "whole"), None)
        if peer is None:
            return None
        self._brought.append(name)
        with _progress(self.located.name) as show:
            return loading.fetch(self._broker, name, peer, True, _of_pull(show))

    def original(self) -> Weights:
        """The model as its files have it, which is loaded or fetched if it is not here."""
        was_here = self.located.node == self._client.node
        first = [self.located]
        with _progress(self.located.name) as show:
            weights = loading.load_model(
                self._broker, lambda: first.pop() if first else self._locate(), self._replace, _of_pull(show)
            )
        if not was_here:
            self._brought.append(weights.name)
        # Another model may have taken the name since it was located, and a prepared copy must have its labels.
        labels = {key: value for key, value in weights._labels.items() if key != FILES_LABEL}
        self.located = self.located._replace(name=weights.name, labels=labels, node=self._client.node, to_replace=[])
        return weights

    def outline(self) -> tuple[list[Part], dict[str, bytes]]:
        """The original's layout and its small files, which take no room here."""
        if (disk := self.located.disk) is not None:
            return publishing.of_shards(self.located.name, disk.shards, {}, {}).parts, disk.read_files()
        return self._loaded().parts, self._loaded().files

    def _loaded(self) -> spooling.Remote:
        if self.located.node is None:
            raise loading.only_prepared(self.located.name)
        self._remote = self._remote or spooling.Remote(self._broker, self.located.name, self.located.node)
        if self._remote.version != self.located.labels.get("boltmem.source-version"):
            raise RegionGoneError(f"Model {self.located.name} was replaced meanwhile. Load it again.")
        return self._remote

    def plan(self, arrays: Mapping[str, Any]) -> list[int]:
        """The sizes of the prepared copy's regions. It reads no array's values."""
        return self._content(arrays, lambda name: None).sizes()

    def make_room(self, sizes: list[int], all_have_read: Callable[[], object] = lambda: None) -> list[Path] | None:
        """Returns files to prepare from, or None if the original is here and can stay beside the prepared copy.

        The caller must hold no view of the original. It is unloaded if it is in the way, or if nobody asked for it,
        but only after `all_have_read`, since other ranks may be reading it.
        """
        name, disk = self.located.name, self.located.disk
        here = [entry for entry in catalog.here(self._client, name) if entry["name"] == name]
        going = self.located.to_replace
        if here and not going:
            stays = catalog.room(self._client, name, sizes)["advice"] is None
            if stays and name not in self._brought:
                all_have_read()
                return None
            going = here
        catalog.check_room(self._client, name, sizes, going)
        paths = [shard.path for shard in disk.shards] if disk else self._spool()
        all_have_read()
        for entry in going:
            loading.delete_regions(self._broker, entry["regions"])
        if name in self._brought:
            self._brought.remove(name)
        return paths

    def publish(self, arrays: dict[str, Any]) -> Weights:
        """Empties `arrays` as it copies them, so that both forms are never in memory whole."""
        content = self._content(arrays, arrays.pop)
        for leftover in catalog.here(self._client, content.name):
            if leftover["state"] == "partial":
                loading.delete_regions(self._broker, leftover["regions"])
        try:
            weights = publishing.publish(self._broker, content)
        except NameTakenError:  # By a process that cannot see this one's lock.
            catalog.settled(self._client, content.name)
            return self._broker.tensors(content.name)
        if self.located.disk is not None:
            try:
                self.located.disk.check_unchanged()
            except BoltmemError:
                self._broker.unload(content.name)
                raise
        self._brought.append(content.name)
        return weights

    def _content(self, arrays: Mapping[str, Any], take: Callable[[str], Any]) -> publishing.Content:
        parts, files = self.outline()
        labels = {**self.located.labels, PREPARED_FROM_LABEL: self.located.name, PREPARED_FOR_LABEL: self._engine}
        # Without the model's name, which would otherwise reach the copy's fingerprint, and so the prefix cache's keys.
        files = files | {_ORIGINAL_MANIFEST: manifest.encode([part._replace(name="") for part in parts])}
        return from_arrays.content(self._prepared_name(), arrays, take, None, files, labels)

    def _prepared_name(self) -> str:
        labels = self.located.labels
        key = [labels.get("boltmem.source"), labels.get("boltmem.source-version"), self._engine, self._options]
        return f"{self.located.name[:170]}.{digest(repr(key))[:16]}"

    def _spool(self) -> list[Path]:
        with _progress(self.located.name) as show:
            return [self._exits.enter_context(self._loaded().as_file(show))]


def original_parts(prepared: Weights) -> list[Part]:
    return manifest.parse(prepared.files[_ORIGINAL_MANIFEST], prepared.name)


@contextlib.contextmanager
def folder_of(files: Mapping[str, bytes], code_from: Path | None = None) -> Iterator[Path]:
    """Engines read small files only from a folder. A model carries no code, so any comes from the user's own folder."""
    with tempfile.TemporaryDirectory(prefix="boltmem-") as name:
        folder = Path(name)
        code = {file.name: file.read_bytes() for file in code_from.glob("[!.]*.py")} if code_from else {}
        for file_name, content in {**files, **code}.items():
            (folder / file_name).parent.mkdir(exist_ok=True)
            (folder / file_name).write_bytes(content)
        yield folder


@contextlib.contextmanager
def _exclusive_lock(key: str) -> Iterator[bool]:
    """Yields whether it had to wait. A lock in a region would pin a slab that the model may need."""
    path = Path(tempfile.gettempdir(), f"boltmem-{os.getuid()}-{digest(key)[:16]}.lock")
    with open(os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)) as file:
        end, waited = time.monotonic() + _LOCK_SECONDS, False
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > end:
                    raise DeadlineError(
                        f"Another process has held {path} for {_LOCK_SECONDS} s to load this model."
                    ) from None
                waited = True
                time.sleep(0.02)
        yield waited


@contextlib.contextmanager
def _progress(name: str) -> Iterator[Callable[[int, int], None]]:
    """Shows nothing unless it is called."""
    with contextlib.ExitStack() as exits:
        bars: list[Any] = []

        def show(done: int, total: int) -> None:
            if not bars:
                bar = extras.load("tqdm", "hub").tqdm(desc=f"Fetching {name}", total=total, unit="B", unit_scale=True)
                bars.append(exits.enter_context(bar))
            bars[0].update(done - bars[0].n)

        yield show


def _of_pull(show: Callable[[int, int], None]) -> Callable[[Broadcast], None]:
    return lambda pull: show(pull.bytes_done + pull.bytes_skipped, pull.bytes)
