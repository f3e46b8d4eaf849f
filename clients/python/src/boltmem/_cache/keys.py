"""The chain of keys. Every client computes it byte for byte the same."""

from __future__ import annotations

import hashlib
import json
import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..errors import InvalidRequestError, LimitExceededError

KEY_BYTES = 32
_MAX_LOOKUP_KEYS = 16_384
_MAX_TOKEN = 2**32 - 1


def identity_of(identity: Mapping[str, Any], chunk_tokens: int) -> bytes:
    if not isinstance(identity, Mapping) or not all(isinstance(name, str) for name in identity):
        raise InvalidRequestError(f"identity must be a mapping whose keys are strings, not {identity!r}.")
    fields = [_field(b"boltmem.cache", b"1"), _field(b"chunk_tokens", b"%d" % chunk_tokens)]
    # Code points sort as their UTF-8 bytes do.
    for name in sorted(identity):
        try:
            fields += _field(b"name", name.encode()), _value_field(identity[name])
        except (TypeError, ValueError) as cause:
            raise InvalidRequestError(f"The identity's {name!r} must be text or a JSON value: {cause}.") from None
    return _digest(*fields)


def chain(identity: bytes, salt: bytes, tokens: Any, chunk_tokens: int) -> list[bytes]:
    if not isinstance(salt, bytes):
        raise InvalidRequestError(f"salt must be bytes, not {type(salt).__name__}.")
    data, step = _packed(tokens), 4 * chunk_tokens
    key = _digest(_field(b"identity", identity), _field(b"salt", salt))
    keys = []
    for end in range(step, len(data) + 1, step):
        key = _digest(_field(b"parent", key), _field(b"tokens", data[end - step : end]))
        keys.append(key)
    return keys


def checked(name: str, key: bytes) -> bytes:
    if not isinstance(key, bytes) or len(key) != KEY_BYTES:
        raise InvalidRequestError(f"{name} must be {KEY_BYTES} bytes, as keys() gives them, not {key!r:.80}.")
    return key


def joined(keys: Iterable[bytes]) -> bytes:
    """The keys of a lookup, end to end."""
    try:
        keys = list(keys)
        data = b"".join(keys)
        valid = len(data) == KEY_BYTES * len(keys) and set(map(len, keys)) <= {KEY_BYTES}
    except TypeError:
        valid = False
    if not valid:
        raise InvalidRequestError(f"keys must be a list of keys of {KEY_BYTES} bytes each, as keys() gives them.")
    if len(data) > KEY_BYTES * _MAX_LOOKUP_KEYS:
        raise LimitExceededError(f"A lookup takes {_MAX_LOOKUP_KEYS} keys at most, not {len(data) // KEY_BYTES}.")
    return data


def key_at(keys: bytes, index: int) -> bytes:
    return keys[index * KEY_BYTES : (index + 1) * KEY_BYTES]


def _packed(tokens: Any) -> bytes:
    try:
        array = np.asarray(tokens)
    except (TypeError, ValueError) as cause:
        raise InvalidRequestError(f"tokens must be a flat list or array of whole numbers: {cause}") from None
    if array.shape == (0,):
        return b""
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InvalidRequestError(
            f"tokens must be a flat list or array of whole numbers, not {array.dtype} of shape {array.shape}."
        )
    if int(array.min()) < 0 or int(array.max()) > _MAX_TOKEN:
        raise InvalidRequestError(f"tokens must be from 0 to {_MAX_TOKEN}, not from {array.min()} to {array.max()}.")
    return array.astype("<u4").tobytes()


def _value_field(value: Any) -> bytes:
    if isinstance(value, str):
        return _field(b"text", value.encode())
    return _field(b"json", json.dumps(value, separators=(",", ":"), sort_keys=True).encode())


def _field(tag: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(tag)) + tag + struct.pack(">Q", len(data)) + data


def _digest(*fields: bytes) -> bytes:
    return hashlib.sha256(b"".join(fields)).digest()
