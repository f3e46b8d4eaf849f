"""Decides where a decoder's prompt is computed: here, or on which of its prefill servers."""

from __future__ import annotations

import collections
import contextlib
import threading
from collections.abc import Callable
from typing import NamedTuple

from .._entries import CHUNK_TOKENS
from .._prefill.client import Client
from .._prefill.metrics import Metrics
from .._prefill.protocol import PrefillError, Quote
from .pairing import Pairing, Rate
from .prefill_engine import MlxEngine
from .probe import Probe
from .prompts import Prompt


class Settings(NamedTuple):
    clients: list[Client]
    min_tokens: int | None
    other_weights: bool


class _Offer(NamedTuple):
    pairing: Pairing
    quote: Quote
    end: int
    """How much of the prompt the server would cover."""
    missing: int
    """How much of that it would compute."""


class RemotePrefill:
    """For one loaded model. The requests' own threads call it, so the generation thread goes on meanwhile."""

    def __init__(self, engine: MlxEngine, settings: Settings, metrics: Metrics) -> None:
        """This runs on the generation thread, which has just loaded the model."""
        self.shared = engine.shared
        self._min_tokens = settings.min_tokens
        self._metrics = metrics
        self.local = Rate()
        probe = Probe(engine)
        self.local.add(probe.seconds, CHUNK_TOKENS)
        self._pairings = [
            Pairing(client, engine, probe, self.local, settings.other_weights) for client in settings.clients
        ]
        self._lock = threading.Lock()
        self._sent: collections.Counter[Pairing] = collections.Counter()
        """The tokens of the running jobs. Two requests may have had their quotes before either sent its job."""
        for pairing in self._pairings:
            threading.Thread(target=_check, args=[pairing], name="boltmem-probe", daemon=True).start()

    def extend(self, prompt: Prompt, held: int, waiting: Callable[[int], object]) -> None:
        """Lengthens what the prompt has found. `waiting` gets the tokens that are done, and may raise to cancel."""
        for pairing in self._pairings:
            if not pairing.is_exact:
                pairing.find(prompt, held)
        had, end = max(held, prompt.found.length), (len(prompt.tokens) - 1) // CHUNK_TOKENS * CHUNK_TOKENS
        if end <= had or len(prompt.tokens) - had < (self._min_tokens or CHUNK_TOKENS):
            return
        offers = [offer for pairing in self._pairings if (offer := self._offer(pairing, prompt, had, end))]
        with self._lock:
            offers = [offer for offer in map(self._with_own_jobs, offers) if self._is_worthwhile(offer, had)]
            if not offers:
                return
            best = min(offers, key=lambda offer: (offer.quote.waiting, offer.missing - offer.end, _seconds(offer)))
            self._sent[best.pairing] += best.missing
        try:
            best.pairing.prefill(prompt, held, best.quote, best.end, waiting)
        except PrefillError as failure:
            self._metrics.fallbacks.labels(best.pairing.url, failure.reason).inc()
        finally:
            with self._lock:
                self._sent[best.pairing] -= best.missing
        self._metrics.received.labels(best.pairing.url).inc(max(0, prompt.found.length - had))

    def _offer(self, pairing: Pairing, prompt: Prompt, had: int, end: int) -> _Offer | None:
        try:
            quote = pairing.quote(prompt.tokens[:end], prompt.salt)
        except PrefillError as failure:
            self._metrics.fallbacks.labels(pairing.url, failure.reason).inc()
            return None
        end = min(end, quote.model.max_tokens // CHUNK_TOKENS * CHUNK_TOKENS)
        return _Offer(pairing, quote, end, max(0, end - pairing.cached(quote, had))) if end > had else None

    def _with_own_jobs(self, offer: _Offer) -> _Offer:
        return offer._replace(quote=offer.quote._replace(waiting=offer.quote.waiting or self._sent[offer.pairing]))

    def _is_worthwhile(self, offer: _Offer, had: int) -> bool:
        return self._min_tokens is not None or _seconds(offer) < self.local.seconds_for(offer.end - had)


def _seconds(offer: _Offer) -> float:
    """The one chunk more stands for the calls, and for the last step's journey."""
    return offer.pairing.rate.seconds_for(offer.quote.waiting + offer.missing + CHUNK_TOKENS)


def _check(pairing: Pairing) -> None:
    with contextlib.suppress(PrefillError):  # It has said why, and the first long prompt tries again.
        pairing.quote([], b"")
