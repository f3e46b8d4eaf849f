"""A region's bytes over HTTP, in pieces."""

from __future__ import annotations

import contextlib
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._arrays import dtypes
from .._arrays import values as array_values
from .._arrays.layout import span
from .._common.json import Json
from ..errors import BrokerUnreachableError, InvalidRequestError, ProtocolError
from .http import Http, path_of

CHUNK_BYTES = 1 << 20


class _SourceFailedError(Exception):
    """Carries an error of the caller's file or iterator past the code that explains network errors."""


def flat_bytes(data: Any) -> memoryview:
    """Raises TypeError for anything that is not a buffer."""
    if isinstance(data, np.ndarray) and data.flags.c_contiguous and not data.dtype.hasobject:
        data = data.reshape(-1).view(np.uint8)  # The buffer protocol has no bfloat16.
    view = memoryview(data)
    if not view.c_contiguous or view.format == "O":
        raise InvalidRequestError("The buffer must be contiguous numbers or bytes. Use numpy.ascontiguousarray.")
    return view.cast("B") if view.nbytes else memoryview(bytearray())


def _bytes_for(info: Json, data: Any) -> memoryview:
    """A region with a dtype has values, which an array must not turn into others. One without has only bytes."""
    if not array_values.is_array(data):
        return flat_bytes(data)
    dtype = None if info.get("dtype") == "uint8" else info.get("dtype")
    is_numpy = isinstance(data, (np.ndarray, np.generic))
    if is_numpy and (dtype is None or data.dtype.kind in "OSUmM" or data.dtype.names or not data.flags.c_contiguous):
        return flat_bytes(data)
    given = array_values.dtype_of(data).name
    same_shape = dtype is not None and list(data.shape) == info.get("shape")
    if same_shape and given not in (dtype, f"uint{8 * dtypes.resolve(dtype).itemsize}"):
        raise InvalidRequestError(
            f"The array is of {given}, but region {info.get('name') or info['id']} is of {dtype}. Convert the array, "
            "or view it as unsigned integers to write its bits."
        )
    return flat_bytes(array_values.bits_of(data))


@contextlib.contextmanager
def download(http: Http, region_id: str, offset: int, length: int) -> Iterator[Callable[[memoryview], None]]:
    """Yields a function that fills a buffer with the next bytes."""
    headers = {"Range": f"bytes={offset}-{offset + length - 1}"}
    with http.exchange("GET", path_of("regions", region_id, "data"), {}, None, headers) as response:
        if response.length != length:
            raise ProtocolError(f"Asked {http.url} for {length} bytes, and it offered {response.length}.")

        def fill(buffer: memoryview) -> None:
            while buffer:
                with http.explaining():
                    count = response.readinto(buffer[: 16 * CHUNK_BYTES])
                if count == 0:
                    raise BrokerUnreachableError(
                        f"The download of {region_id} ended {response.length} bytes early: "
                        "the region failed, or the broker stopped."
                    )
                buffer = buffer[count:]

        yield fill


def upload(http: Http, info: Json, offset: int, data: Any) -> None:
    chunks, length = _chunks_of(info, data)
    offset, _ = span(info, offset, length)
    path, query = path_of("regions", info["id"], "data"), {"offset": offset}
    headers = {"Content-Type": "application/octet-stream"} | ({} if length is None else {"Content-Length": str(length)})
    try:
        # Bad data is refused before the broker hears of a write.
        pieces = _guarded(info, chunks)
        body = itertools.chain(list(itertools.islice(pieces, 1)), pieces)
        with http.exchange("PUT", path, query, body, headers) as response:
            http.read_json(response)
    except _SourceFailedError as failure:
        raise failure.args[0] from None
    except BrokerUnreachableError:
        # The reset that follows a refusal can overtake it. An empty write is refused for the same reason.
        http.json("PUT", path, b"", **query)
        raise


def _guarded(info: Json, chunks: Iterable[Any]) -> Iterator[memoryview]:
    try:
        for chunk in chunks:
            view = _bytes_for(info, chunk)
            # The socket's timeout covers a whole send, so a long one would run out while making progress.
            for start in range(0, len(view), CHUNK_BYTES):
                yield view[start : start + CHUNK_BYTES]
    except OSError as cause:
        raise _SourceFailedError(cause) from None
    except TypeError as cause:
        raise InvalidRequestError(f"Each piece of data must be bytes or another buffer: {cause}.") from cause


def _chunks_of(info: Json, data: Any) -> tuple[Iterable[Any], int | None]:
    with contextlib.suppress(TypeError):
        view = _bytes_for(info, data)
        return (view,), len(view)
    if isinstance(data, (str, io.TextIOBase)) or not (hasattr(data, "read") or isinstance(data, Iterable)):
        raise InvalidRequestError(
            f"data must be a buffer, a binary file or an iterable of buffers, not {type(data).__name__}."
        )
    if not hasattr(data, "read"):
        return data, None
    if not (hasattr(data, "seekable") and data.seekable()):
        return iter(lambda: data.read(CHUNK_BYTES), b""), None
    start = data.tell()
    data.seek(0, io.SEEK_END)
    length = max(0, data.tell() - start)
    data.seek(start)
    return _read_exactly(data, length), length


def _read_exactly(file: Any, length: int) -> Iterator[bytes]:
    while length:
        chunk = file.read(min(length, CHUNK_BYTES))
        if not chunk:
            raise InvalidRequestError(f"The file shrank by {length} bytes while it was being sent.")
        length -= len(chunk)
        yield chunk
