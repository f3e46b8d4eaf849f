"""The server's in-process cache, with the cluster's under it."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from . import states
from .prompts import Prompt
from .states import State


class Job(NamedTuple):
    """A request, once it is tokenized."""

    prompt: Prompt
    key: Hashable
    """For the in-process cache. The server's own key has only paths, and so lacks the weights and the salt."""
    has_images: bool


class JobState(list[Any]):
    """A state that knows its request. mlx-lm hands states from call to call, and never the request."""

    def __init__(self, state: Iterable[Any], job: Job, cached: int = 0) -> None:
        super().__init__(state)
        self.job = job
        self.cached = cached


SNAPSHOT = "snapshot"
"""A kind of segment, whose end is only for the cluster's cache. Those would push the few others out of this one."""


class OwnCache:
    """Takes the place of the server's `LRUPromptCache`, and keeps one."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._lock = threading.Lock()
        self.next_job: Job | None = None
        """The generation thread tokenizes a request, and then fetches for it."""

    def held(self, job: Job) -> int:
        """How many of the prompt's tokens this process has a state for. Any thread may ask."""
        return self._nearest(job, job.prompt.tokens)[1]

    def fetch_nearest_cache(self, model: object, tokens: list[int]) -> tuple[JobState, list[int]]:
        job, self.next_job = self.next_job, None
        assert job is not None
        state, cached = job.prompt.resume(*self._nearest(job, tokens))
        return JobState(state, job, cached), tokens[cached:]

    def insert_cache(self, model: object, tokens: list[int], state: JobState, *, cache_type: str = "assistant") -> None:
        # After speculative decoding, the state may end in tokens that were guessed and refused.
        if len(state.job.prompt.shared.models) > 1:
            return
        if not state.job.has_images:
            state.job.prompt.store(state, tokens)
        if cache_type != SNAPSHOT:
            self.keep(state.job, tokens, list(state), cache_type)

    def keep(self, job: Job, tokens: list[int], state: State, cache_type: str) -> None:
        if tokens:
            with self._lock:
                self._inner.insert_cache((job.key, job.prompt.is_exact), tokens, state, cache_type=cache_type)

    def trim_to(self, **limits: int) -> None:
        with self._lock:
            self._inner.trim_to(**limits)

    def __len__(self) -> int:
        return len(self._inner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def _nearest(self, job: Job, tokens: list[int]) -> tuple[State | None, int, bool]:
        """With its length, and whether it is exact."""
        found = ((*self._nearest_under((job.key, is_exact), tokens), is_exact) for is_exact in (True, False))
        return max(found, key=lambda each: each[1])

    def _nearest_under(self, key: Hashable, tokens: list[int]) -> tuple[State | None, int]:
        """What is computed on top of this state is shared, so it gets the same check as one from the cluster."""
        with self._lock:
            state, rest = self._inner.fetch_nearest_cache(key, tokens)
            held = len(tokens) - len(rest)
            if held == len(tokens):  # The server needs a token to compute.
                state, rest = self._inner.fetch_nearest_cache(key, tokens[:-1])
                held -= 1 + len(rest)
        return (state, held) if state and states.ends_at(state, held) else (None, 0)
