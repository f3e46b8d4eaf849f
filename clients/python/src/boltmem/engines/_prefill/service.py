"""A prefill server's queue. One thread computes the jobs, in the order of their arrival."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import logging
import queue
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from ..._cache import keys
from .._entries import CHUNK_TOKENS
from .metrics import Metrics
from .protocol import HEARTBEAT_SECONDS, Description, Job, PrefillError, Quote

MAX_JOBS = 16
_REMEMBERED_CHUNKS = 16_384


class Engine(Protocol):
    @property
    def description(self) -> Description: ...

    def prefill(self, job: Job) -> Generator[int]:
        """Yields how many of the tokens are in the cache: first those that it found, and then after each step."""


@dataclasses.dataclass(eq=False)
class _Work:
    job: Job
    remaining: int
    cancelled: bool = False
    events: queue.SimpleQueue[int | PrefillError | None] = dataclasses.field(default_factory=queue.SimpleQueue)
    """One for each step, and then None or the failure."""


class Service:
    def __init__(self, engine: Callable[[], Engine], metrics: Metrics, max_jobs: int = MAX_JOBS) -> None:
        """`engine` gives the one that is loaded now."""
        self._engine = engine
        self.metrics = metrics
        self._max_jobs = max_jobs
        self._worker = ThreadPoolExecutor(1, "boltmem-prefill")
        self._lock = threading.Lock()
        self._queue: list[_Work] = []
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        """The chunks of the latest jobs. A lookup would fetch them from peers, for a job that may never come."""
        metrics.waiting.set_function(self._waiting)

    def quote(self, job: Job) -> Quote:
        return Quote(self._engine().description, self._waiting(), self._cached(job))

    @contextlib.contextmanager
    def run(self, job: Job) -> Iterator[Iterator[int]]:
        """Gives the number of tokens that are in the cache, as it grows and as a heartbeat. Leaving cancels the job."""
        engine, work = self._engine(), _Work(job, len(job.tokens) - self._cached(job))
        try:
            _check(job, engine.description)
            with self._lock:
                if len(self._queue) >= self._max_jobs:
                    raise PrefillError("busy", f"Its queue is full, at {self._max_jobs}.")
                self._queue.append(work)
        except PrefillError as refusal:
            self.metrics.jobs.labels(refusal.reason).inc()
            raise
        self._worker.submit(self._compute, engine, work)
        try:
            yield _progress(work)
        finally:
            work.cancelled = True

    def _compute(self, engine: Engine, work: _Work) -> None:
        outcome, failure, start = "failed", None, time.monotonic()
        try:
            with contextlib.closing(engine.prefill(work.job)) as steps:
                outcome = "done" if self._take_steps(steps, work) == len(work.job.tokens) else "cancelled"
        except Exception as cause:
            is_expected = isinstance(cause, PrefillError)
            logging.getLogger("boltmem").warning("A prefill failed: %s", cause, exc_info=not is_expected)
            failure = PrefillError("failed", str(cause) or type(cause).__name__)
        with self._lock:
            self._queue.remove(work)
        self.metrics.jobs.labels(outcome).inc()
        self.metrics.seconds.inc(time.monotonic() - start)
        work.events.put(failure)

    def _take_steps(self, steps: Iterator[int], work: _Work) -> int:
        chunks, done, source = _chunks_of(work.job), 0, "cached"
        while not work.cancelled and (stored := next(steps, None)) is not None:
            self.metrics.tokens.labels(source).inc(stored - done)
            self._remember(chunks[done // CHUNK_TOKENS : stored // CHUNK_TOKENS])
            done, source, work.remaining = stored, "computed", len(work.job.tokens) - stored
            work.events.put(stored)
        return done

    def _waiting(self) -> int:
        with self._lock:
            return sum(work.remaining for work in self._queue if not work.cancelled)

    def _cached(self, job: Job) -> int:
        chunks = _chunks_of(job)
        with self._lock:
            return CHUNK_TOKENS * len([*itertools.takewhile(self._recent.__contains__, chunks)])

    def _remember(self, chunks: list[bytes]) -> None:
        with self._lock:
            for chunk in chunks:
                self._recent[chunk] = None
                self._recent.move_to_end(chunk)
            while len(self._recent) > _REMEMBERED_CHUNKS:
                self._recent.popitem(last=False)


def _check(job: Job, model: Description) -> None:
    if job.identity != model.identity:
        raise PrefillError("refused", f"It now serves {model.name}, with another identity than the job's.")
    if not 0 < len(job.tokens) <= model.max_tokens:
        raise PrefillError("refused", f"A job takes from {CHUNK_TOKENS} to {model.max_tokens} tokens.")
    # On CUDA, one such token would break every later job.
    if max(job.tokens) >= model.vocabulary_size:
        raise PrefillError("refused", f"A token is outside the vocabulary of {model.vocabulary_size}.")


def _chunks_of(job: Job) -> list[bytes]:
    return keys.chain(b"", job.salt, job.tokens, CHUNK_TOKENS)


def _progress(work: _Work) -> Iterator[int]:
    event: int | PrefillError | None = 0
    while event is not None:
        if isinstance(event, PrefillError):
            raise event
        yield event
        with contextlib.suppress(queue.Empty):
            event = work.events.get(timeout=HEARTBEAT_SECONDS)
