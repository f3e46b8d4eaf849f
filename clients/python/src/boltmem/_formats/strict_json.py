"""Parses JSON from files, refusing what two parsers could read differently."""

from __future__ import annotations

import json
from typing import Any, NoReturn

from .._common.json import Json


def parse_object(text: bytes) -> Json:
    """Raises ValueError with the cause."""
    try:
        document = json.loads(text.decode(), object_pairs_hook=_object, parse_constant=_refuse_constant)
    except UnicodeDecodeError as cause:
        raise ValueError(f"byte {cause.start} is not UTF-8") from None
    except UnicodeEncodeError as cause:
        raise ValueError(f"{cause.object!r} has half a surrogate pair") from None
    except json.JSONDecodeError as cause:
        raise ValueError(f"it is not JSON ({cause})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def _object(members: list[tuple[str, Any]]) -> Json:
    document: Json = {}
    for key, value in members:
        if key in document:
            raise ValueError(f"{key!r} appears twice")
        # An escape can give half a surrogate pair, which encoding refuses.
        key.encode()
        if isinstance(value, str):
            value.encode()
        document[key] = value
    return document


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
