"""A decoder's model and one prefill server: whether they fit, how fast the server is, and following its jobs."""

from __future__ import annotations

import contextlib
import logging
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...cache import PrefixCache
from .._entries import CHUNK_TOKENS
from .._prefill import mixing
from .._prefill.client import SILENCE_SECONDS, Client
from .._prefill.protocol import MAX_STEP_TOKENS, Description, Job, PrefillError, Quote
from .prefill_engine import MlxEngine
from .probe import Probe
from .prompts import Prompt
from .states import Saved

TOLERANCE, TOLERANCE_FOR_OTHER_WEIGHTS = 0.01, 0.5
"""Of the probe's divergence. docs/remote-prefill.md has the measurements behind them."""
_RETRY_SECONDS = 10
_CHECK_SECONDS = 30
_STALE_SECONDS = 600
_SAMPLES = 5
_LATE_FACTOR = 3
_UNDELIVERED = (
    "What it computed did not arrive. The two brokers must be peers, and each needs room in boltmem.cache.memory."
)

_log = logging.getLogger("boltmem")


class Rate:
    """Of the latest prefills. Any thread may use it."""

    def __init__(self) -> None:
        self._seconds_a_token: list[float] = []
        self._measured_at = 0.0

    def is_stale(self) -> bool:
        return time.monotonic() > self._measured_at + _STALE_SECONDS

    def add(self, seconds: float, tokens: int) -> None:
        earlier = [] if self.is_stale() else self._seconds_a_token[1 - _SAMPLES :]
        self._seconds_a_token, self._measured_at = [*earlier, seconds / tokens], time.monotonic()

    def seconds_for(self, tokens: int) -> float:
        return tokens * statistics.median(self._seconds_a_token or [0.0])


class _Pace:
    """Gives up on a job that falls far behind the slower machine's rate. A fast start earns it no long stall."""

    def __init__(self, seconds_a_token: float, ahead: int, length: int) -> None:
        self._each = _LATE_FACTOR * seconds_a_token
        self._slack = SILENCE_SECONDS + self._each * min(length, MAX_STEP_TOKENS)
        self._deadline = time.monotonic() + self._slack + self._each * ahead
        self._done, self._length = 0, length

    def check(self, done: int) -> None:
        now = time.monotonic()
        if done > self._done:
            self._deadline = min(self._deadline + self._each * (done - self._done), now + self._slack)
            self._done = done
        if now > self._deadline and self._done < self._length:
            raise PrefillError("slow", f"It, or the link to it, is over {_LATE_FACTOR} times slower than expected.")


class _Checked(NamedTuple):
    model: Description
    foreign: PrefixCache | None
    """Where the server's entries are, unless they are exactly those that this model would store."""


class Pairing:
    """The requests' threads share one."""

    def __init__(self, client: Client, engine: MlxEngine, probe: Probe, local: Rate, other_weights: bool) -> None:
        self.url = client.url
        self.rate = Rate()
        self._client, self._engine, self._probe, self._local = client, engine, probe, local
        self._other_weights = other_weights
        self._checking = threading.Lock()
        self._checked: _Checked | None = None
        self._failed_probe: tuple[Description, str] | None = None
        self._failure: tuple[float, PrefillError] | None = None

    @property
    def is_exact(self) -> bool:
        return self._checked is not None and self._checked.foreign is None

    def find(self, prompt: Prompt, held: int) -> None:
        """Lengthens what the prompt has found with the server's entries, even while the server is down."""
        if checked := self._checked:
            found = self._find(checked, prompt.tokens, prompt.salt, max(held, prompt.found.length))
            prompt.found = found if found.length else prompt.found

    def quote(self, tokens: list[int], salt: bytes) -> Quote:
        """Also checks the server's model, whenever that is new."""
        self._raise_recent_failure()
        with self._noting_failures():
            quote = self._client.quote(Job(tokens, salt, [], {}))
            if not self._checking.acquire(timeout=_CHECK_SECONDS):
                raise PrefillError("busy", f"The probe has waited for it for over {_CHECK_SECONDS} s.")
        try:
            self._raise_recent_failure()  # Of the check that this thread has waited for.
            with self._noting_failures():
                if self._checked is None or self._checked.model != quote.model:
                    self._check(quote)
                elif self.rate.is_stale() and not quote.waiting:  # Else one slow spell would rule it out for good.
                    self._measure(self._checked, 0)
        finally:
            self._checking.release()
        return quote

    def prefill(self, prompt: Prompt, held: int, quote: Quote, end: int, waiting: Callable[[int], object]) -> None:
        """Has the prompt's first `end` tokens computed. Even if this raises, the prompt has found what arrived."""
        if (checked := self._checked) is None:
            raise PrefillError("refused", "It has just changed its model.")
        stops = [stop for stop in prompt.stops if stop <= end]
        job = Job(prompt.tokens[:end], prompt.salt, stops, checked.model.identity)
        start, had = time.monotonic(), max(held, prompt.found.length)
        with self._noting_failures(), contextlib.ExitStack() as pins:
            try:
                self._follow(checked, job, quote.waiting, pins, waiting)
            except PrefillError:
                self.find(prompt, held)
                raise
            self.find(prompt, held)
            if prompt.found.length < end:
                raise PrefillError("undelivered", _UNDELIVERED)
        self.rate.add(time.monotonic() - start, quote.waiting + max(CHUNK_TOKENS, end - self.cached(quote, had)))
        self._failure = None

    def cached(self, quote: Quote, had: int) -> int:
        """How much of a prompt the server need not compute, if this process had `had` tokens of it."""
        return max(quote.cached, had) if self.is_exact else quote.cached

    def _check(self, quote: Quote) -> None:
        self._checked, here, there = None, self._engine.as_decoder, quote.model
        if self._failed_probe and self._failed_probe[0] == there:
            raise PrefillError("refused", self._failed_probe[1])
        checked = _Checked(there, None)
        if here.identity != there.identity:
            mixing.check(here, there, other_weights=self._other_weights)
            checked = _Checked(there, self._engine.shared.foreign(there.identity))
        saved = self._run_probe(checked, 1, quote.waiting)
        verdict = self._compare(there, saved) if checked.foreign else "Its results are exact."
        # Only now, since a first job also waits for kernels and slabs to be made.
        self._measure(checked, quote.waiting)
        speeds = (1 / rate.seconds_for(1) for rate in (self.rate, self._local))
        message = "%s prefills %s at %.0f tokens a second, and this machine at %.0f. %s"
        _log.info(message, self.url, there.name, *speeds, verdict)
        self._checked = checked

    def _measure(self, checked: _Checked, ahead: int) -> None:
        """With a job that would take a second here. In a much shorter one, the calls would hide a GPU's speed."""
        tokens = min(int(1 / self._local.seconds_for(1)), MAX_STEP_TOKENS, checked.model.max_tokens)
        start = time.monotonic()
        length = self._run_probe(checked, max(1, tokens // CHUNK_TOKENS), ahead).length
        self.rate.add(time.monotonic() - start, length)

    def _run_probe(self, checked: _Checked, chunks: int, ahead: int) -> Saved:
        """With a new salt, so that the server must compute it."""
        job = Job(self._probe.tokens * chunks, os.urandom(16), [], checked.model.identity)
        with contextlib.ExitStack() as pins:
            self._follow(checked, job, ahead, pins, lambda done: None)
            if not (saved := self._find(checked, [*job.tokens, 0], job.salt, 0)).length:
                raise PrefillError("undelivered", _UNDELIVERED)
        return saved

    def _compare(self, there: Description, saved: Saved) -> str:
        tolerance = TOLERANCE if there.weights == self._engine.as_decoder.weights else TOLERANCE_FOR_OTHER_WEIGHTS
        try:
            divergence = self._probe.divergence(saved)
            verdict = f"The probe's divergence is {divergence:.2g}, and the tolerance {tolerance}."
        except ValueError as failure:
            divergence, verdict = float("nan"), f"Its keys and values have other shapes: {failure}"
        if not divergence <= tolerance:
            self._failed_probe = there, f"It serves {there.name}, which does not compute as this model does. {verdict}"
            raise PrefillError("refused", self._failed_probe[1])
        return verdict

    def _find(self, checked: _Checked, tokens: list[int], salt: bytes, held: int) -> Saved:
        if checked.foreign:
            return self._engine.shared.find_foreign(checked.foreign, self._probe.dtype, tokens, salt, held)
        return self._engine.shared.find(tokens, salt, held)

    def _follow(
        self, checked: _Checked, job: Job, ahead: int, pins: contextlib.ExitStack, waiting: Callable[[int], object]
    ) -> None:
        """Brings each chunk to this node as soon as the server has it, and pins it."""
        shared = self._engine.shared
        cache = checked.foreign or shared.chunks_after(len(job.tokens))
        keys = cache.keys(job.tokens, job.salt) if cache else []
        pace = _Pace(max(self.rate.seconds_for(1), self._local.seconds_for(1)), ahead, len(job.tokens))
        fetched = 0
        with contextlib.closing(self._client.prefill(job)) as progress:
            for stored in progress:
                # Some models have only snapshots, and chunks from before a state is quantized are of no use after.
                is_wanted = cache is (checked.foreign or shared.chunks_after(stored))
                while cache and is_wanted and (due := keys[fetched : stored // CHUNK_TOKENS]):
                    if not (hit := pins.enter_context(cache.lookup(due, count_tokens=False))):
                        raise PrefillError("undelivered", _UNDELIVERED)
                    fetched += len(hit)
                    pace.check(fetched * CHUNK_TOKENS)
                    waiting(fetched * CHUNK_TOKENS)
                pace.check(stored)
                waiting(stored)

    def _raise_recent_failure(self) -> None:
        if (failure := self._failure) and time.monotonic() < failure[0] + _RETRY_SECONDS:
            raise PrefillError(failure[1].reason, str(failure[1]))

    @contextlib.contextmanager
    def _noting_failures(self) -> Iterator[None]:
        """Says each reason once, until the server has worked again. A check that outlives its model says nothing."""
        try:
            yield
        except PrefillError as failure:
            last = self._failure and self._failure[1]
            is_new = (
                not last or last.reason != failure.reason or (last.reason == "refused" and last.args != failure.args)
            )
            if is_new and self._engine.is_loaded:
                _log.warning("Computing prompts here, and not on %s. %s", self.url, failure)
            # A copy, since a traceback would keep entries pinned.
            self._failure = time.monotonic(), PrefillError(failure.reason, str(failure))
            raise
