"""Writes request bodies."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from ..errors import InvalidRequestError

Json = dict[str, Any]


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{value!r} is a {type(value).__name__}")


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def encode(body: Json) -> bytes:
    try:
        return _ENCODER.encode(body).encode()
    except (TypeError, ValueError) as cause:
        raise InvalidRequestError(f"An argument cannot be sent as JSON: {cause}.") from None


def given(**fields: object) -> Json:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
