"""One prompt's way through the cache: what was found for it, where its snapshots go, and its prefill."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import inspect
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..._arrays import extras
from .._entries import CHUNK_TOKENS
from . import states
from .shared import MISS, SharedStates
from .states import Saved, State
from .writer import Write, Writer

_WRITE_SECONDS = 2

_writer = Writer()


@dataclasses.dataclass
class Prompt:
    shared: SharedStates
    tokens: list[int]
    salt: bytes
    found: Saved = MISS
    stops: list[int] = dataclasses.field(default_factory=list)
    """The lengths at which its prefill pauses for a snapshot."""
    is_exact: bool = True
    """False once it has resumed from an approximate state. Nothing that it computes is then stored."""
    _reply: list[int] = dataclasses.field(default_factory=list)
    _reply_snapshot: Write | None = None
    _last_write: concurrent.futures.Future[object] | None = None

    def stop_within(self, ends: Iterable[int], after: int) -> None:
        """Stops at the last chunk's end within the prompt, and within each of these falling lengths."""
        if self.shared.needs_stops:
            last = len(self.tokens) - 1
            stops = (min(end, last) // CHUNK_TOKENS * CHUNK_TOKENS for end in itertools.chain([last], ends))
            self.stops = sorted(set(itertools.takewhile(lambda stop: stop > after, stops)))

    def resume(self, state: State | None = None, held: int = 0, is_exact: bool = True) -> tuple[State, int]:
        """What was found, with its length, unless the state that the process holds is as long. It lets the pins go."""
        found, self.found = self.found, MISS
        if found.length > held and (restored := self.shared.restore(found)):
            state, held, is_exact = restored, found.length, found.cast_to is None
        self.is_exact = is_exact
        return state or self.shared.empty(), held

    def store(self, state: State, tokens: Sequence[int]) -> None:
        if not self.is_exact:
            return
        for write in (self.shared.take(state, tokens, self.salt), self._reply_snapshot):
            if write:
                self._last_write = _writer.submit(write) or self._last_write
        self._reply_snapshot = None

    def add_to_reply(self, token: int, state_now: Callable[[], State]) -> None:
        """Keeps a snapshot of the reply's latest chunk's end for `store`. Most replies are never resumed half-way."""
        self._reply.append(token)
        if self.shared.needs_stops and (len(self.tokens) + len(self._reply)) % CHUNK_TOKENS == 0:
            self._reply_snapshot = self.shared.take(state_now(), self.with_reply(), self.salt, with_chunks=False)

    def with_reply(self) -> list[int]:
        return self.tokens + self._reply

    def wait_for_writes(self, seconds: float = _WRITE_SECONDS) -> None:
        """So that whoever has seen the answer finds the prompt on any node."""
        if self._last_write:
            concurrent.futures.wait([self._last_write], seconds)

    def generate(
        self, state: State, cached: int, prefilled: Callable[[], object] = lambda: None, **options: Any
    ) -> Iterator[Any]:
        """`mlx_lm.stream_generate` from a state of `cached` tokens. It cannot pause, so it gets just the last."""
        engine, mx = extras.load("mlx_lm.generate"), extras.load("mlx.core")
        model, *draft = self.shared.models
        progress = options.pop("prompt_progress_callback", None) or (lambda done, total: None)
        step = engine.speculative_generate_step if draft else engine.generate_step
        size = options.get("prefill_step_size", inspect.signature(step).parameters["prefill_step_size"].default)
        stream = options.get("stream", engine.generation_stream)
        count, start = len(self.tokens) - cached, time.perf_counter()
        with engine.wired_limit(model, [stream]), mx.stream(stream):
            progress(0, count)
            for done in self.prefill(state, cached, size):
                progress(done - cached, count)
            prefilled()
        if not draft and (processors := options.get("logits_processors")):
            # A repetition penalty must see the whole prompt, as it would have with no cache.
            earlier = mx.array(self.tokens[:-1], mx.int32)
            options["logits_processors"] = [_after(earlier, processor) for processor in processors]
        rate = None
        for response in engine.stream_generate(
            model, prompt=self.tokens[-1:], prompt_cache=state, draft_model=draft[0] if draft else None, **options
        ):
            if rate is None:
                rate = count / (time.perf_counter() - start)
                progress(count, count)
            if not draft:
                self.add_to_reply(response.token, lambda: state)
            response.prompt_tokens, response.prompt_tps, response.cached_tokens = len(self.tokens), rate, cached
            yield response

    def prefill(self, state: State, done: int, size: int) -> Iterator[int]:
        """Computes all but the last token, `size` at a time, and yields the state's length after each step."""
        mx, last = extras.load("mlx.core"), len(self.tokens) - 1
        model, *draft = self.shared.models
        split = len(extras.load("mlx_lm.models.cache").make_prompt_cache(model))
        for stop in sorted({stop for stop in (*self.stops, last) if stop > done}):
            while done < stop:
                piece = mx.array([self.tokens[done : min(done + size, stop)]])
                for each, layers in zip((model, *draft), (state[:split], state[split:]), strict=False):
                    each(piece, cache=layers)
                if self.shared.quantization:
                    states.quantize(state, self.shared.quantization)
                mx.eval([layer.state for layer in state])
                mx.clear_cache()
                done += piece.size
                if done == stop:
                    self.store(state, self.tokens[:stop])
                yield done


def _after(earlier: Any, processor: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    mx = extras.load("mlx.core")
    return lambda tokens, logits: processor(mx.concatenate([earlier, tokens]), logits)
