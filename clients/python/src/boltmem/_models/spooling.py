"""Reads a model from any node through a small window of shared memory, for when it need not or cannot be here whole."""

from __future__ import annotations

import contextlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .._core.broker import CoreBroker
from .._formats import manifest, small_files
from .._formats.safetensors import Entry
from ..errors import NoRoomError, RegionNotFoundError
from . import catalog

_WINDOW_BYTES = 32 << 20


class Remote:
    """It goes by region ids, so a model that is replaced meanwhile gives an error and never a mix."""

    def __init__(self, broker: CoreBroker, name: str, node: str) -> None:
        self._broker = broker
        self._name = name
        self._node = node
        listed = catalog.listed(broker._client, name, node)
        entries = [each for each in listed if (each["name"], each["state"]) == (name, "whole")]
        if not entries:
            raise RegionNotFoundError(f"Model {name} was unloaded from node {node} meanwhile.")
        self.version = entries[0]["sourceVersion"]
        self._regions = {region["name"]: region for entry in entries for region in entry["regions"]}
        self.parts = manifest.parse(self._read(name), name)
        packed = f"{name}:files"
        self.files = small_files.unpack(self._read(packed), packed) if packed in self._regions else {}

    @contextlib.contextmanager
    def as_file(self, progress: Callable[[int, int], object]) -> Iterator[Path]:
        """A safetensors file of all its tensors. It has no name on the disk, so a killed process leaves nothing."""
        tensors = [tensor for part in self.parts for tensor in part.tensors]
        total, done = sum(tensor.length for tensor in tensors), 0
        if (free := shutil.disk_usage(tempfile.gettempdir()).free) < total:
            raise NoRoomError(
                f"Preparing {self._name} takes a temporary file of {total} bytes, and {tempfile.gettempdir()} has "
                f"{free} free. Set TMPDIR to a folder on a larger disk."
            )
        with tempfile.TemporaryFile() as file:
            file.write(_header(tensors))
            for part in self.parts:
                for piece in self._pieces(part.name, [(tensor.offset, tensor.length) for tensor in part.tensors]):
                    done += file.write(piece)
                    progress(done, total)
            file.seek(0)
            yield Path(f"/dev/fd/{file.fileno()}")

    def _read(self, name: str) -> bytes:
        return b"".join(map(bytes, self._pieces(name, [(0, self._regions[name]["size"])])))

    def _pieces(self, name: str, spans: list[tuple[int, int]]) -> Iterator[memoryview]:
        """Each piece is good until the next."""
        region = self._regions[name]
        if self._node == self._broker._client.node:
            with self._broker.open(region["id"]) as local, local.memoryview() as memory:
                for offset, length in spans:
                    with memory[offset : offset + length] as piece:
                        yield piece
            return
        size = min(_WINDOW_BYTES, region["size"], max(1, self._broker.node()["largestFreeBytes"]))
        window = self._broker.create(size, zeroed=False)
        try:
            for segments in _batches(spans, size):
                self._broker.pull(region["id"], self._node, window, create=False, segments=segments).wait()
                with window.memoryview(shape=sum(length for *_, length in segments), dtype="uint8") as piece:
                    yield piece
        finally:
            window.delete()


def _batches(spans: list[tuple[int, int]], size: int) -> Iterator[list[tuple[int, int, int]]]:
    batch, filled = [], 0
    for offset, length in spans:
        done = 0
        while done < length:
            batch.append((offset + done, filled, step := min(length - done, size - filled)))
            done, filled = done + step, filled + step
            if filled == size:
                yield batch
                batch, filled = [], 0
    if batch:
        yield batch


def _header(tensors: list[Entry]) -> bytes:
    header, end = {}, 0
    for tensor in tensors:
        header[tensor.name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": [end, end + tensor.length]}
        end += tensor.length
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
