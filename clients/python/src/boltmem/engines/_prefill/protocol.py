"""What a decoder and a prefill server say to each other. See docs/protocols.md."""

from __future__ import annotations

import json
from typing import Any, Literal, NamedTuple

from .._entries import CHUNK_TOKENS

QUOTE_PATH, JOB_PATH = "/v1/prefill/quote", "/v1/prefill"
MAX_TOKENS = 1 << 20
MAX_BODY_BYTES = 16 << 20
MAX_STEP_TOKENS = 2048
HEARTBEAT_SECONDS = 0.5
_STEPS = 16

Reason = Literal["down", "busy", "slow", "failed", "refused", "undelivered"]


class PrefillError(Exception):
    """Why a prompt is not, or no longer, computed on a prefill server. The message never has a prompt's tokens."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Description(NamedTuple):
    """A model, as an engine has loaded it."""

    name: str
    identity: dict[str, str]
    """Of its entries in the prefix cache."""
    weights: str
    architecture: str
    """Empty unless its entries are plain keys and values of this one model."""
    layers: int
    rope: dict[str, Any]
    vocabulary: str
    vocabulary_size: int
    max_tokens: int = MAX_TOKENS


class Quote(NamedTuple):
    model: Description
    waiting: int
    """The tokens that the server has still to compute for others."""
    cached: int
    """How many of the job's first tokens it has lately had in its node's cache."""


class Job(NamedTuple):
    tokens: list[int]
    salt: bytes
    stops: list[int]
    """The lengths at which a sliding-window or recurrent model needs a snapshot."""
    identity: dict[str, str]
    """The server's, as the decoder knows it."""

    def encode(self) -> bytes:
        return json.dumps(self._asdict() | {"salt": self.salt.hex()}, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, body: bytes) -> Job:
        try:
            fields = json.loads(body)
            job = cls(fields["tokens"], bytes.fromhex(fields["salt"]), fields["stops"], fields["identity"])
        except (ValueError, TypeError, KeyError, RecursionError):
            raise PrefillError("refused", "A job is JSON with tokens, stops, identity and a salt in hex.") from None
        if not _are_in(job.tokens, range(1 << 32)) or len(job.tokens) % CHUNK_TOKENS:
            raise PrefillError("refused", f"tokens must be a list of token ids, in whole chunks of {CHUNK_TOKENS}.")
        if not _are_in(job.stops, range(CHUNK_TOKENS, len(job.tokens) + 1, CHUNK_TOKENS)):
            raise PrefillError("refused", "stops must be a list of lengths at which the job's chunks end.")
        return job


def step_for(tokens: int) -> int:
    """How many tokens to compute at a time. Only the last step's journey is not hidden behind computing."""
    return min(max(tokens // _STEPS // CHUNK_TOKENS, 1) * CHUNK_TOKENS, MAX_STEP_TOKENS)


def _are_in(numbers: object, allowed: range) -> bool:
    return isinstance(numbers, list) and all(type(number) is int and number in allowed for number in numbers)
