"""Rebinds the names in `mlx_lm.server` that a request passes, so that it uses the cluster's prefix cache."""

from __future__ import annotations

import copy
import functools
import itertools
import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from . import turns
from .own_cache import SNAPSHOT, Job, JobState, OwnCache
from .prompts import Prompt
from .rank_lookups import RankLookups
from .shared import SharedStates, salt_of
from .states import Quantization

NEEDS = {
    "LRUPromptCache.fetch_nearest_cache": "model tokens",
    "LRUPromptCache.insert_cache": "model tokens prompt_cache cache_type",
    "ModelProvider.load": "",
    "ResponseGenerator": "model_provider prompt_cache",
    "ResponseGenerator.generate": "request generation_args progress_callback",
    "ResponseGenerator._tokenize": "tokenizer request args",
    "ResponseGenerator._next_request": "timeout",
    "ResponseGenerator._share_object": "obj",
    "BatchGenerator.insert_segments": "caches",
    "BatchGenerator.extract_cache": "uids",
    "BatchGenerator.next": "",
    "BatchGenerator.remove": "uids",
    "APIHandler.validate_model_parameters": "",
    "APIHandler.handle_completion": "request stop_words",
    "stream_generate": "model tokenizer prompt draft_model",
    "_image_parts": "messages",
}
_DEFAULT = "default_model"
_POLL_SECONDS = 0.002


class _Served(NamedTuple):
    """The model that the generation thread has loaded. Other threads read it, so it is replaced whole."""

    tokenizer: Any
    shared: SharedStates
    paths: tuple[str | None, ...]
    """Of the model, its adapter and its draft model."""
    key: Hashable


class _Prepared(NamedTuple):
    job: Job
    tokenized: tuple[Any, ...]
    """What the server's `_tokenize` gave."""


def install(server: Any, versions: Callable[[], Hashable]) -> None:
    """`versions` tells the weights that are loaded from others that had the same path."""
    server.ModelProvider = _model_provider(server.ModelProvider, versions)
    server.ResponseGenerator = _response_generator(server)
    server.BatchGenerator = _batch_generator(server.BatchGenerator)
    _take_salts(server.APIHandler)


def _take_salts(handler_class: Any) -> None:
    """The class is a default argument in the server, so a subclass would not be used."""
    validate, handle = handler_class.validate_model_parameters, handler_class.handle_completion

    def validate_with_salt(handler: Any) -> None:
        validate(handler)
        handler.salt = salt_of(handler.body.get("cache_salt"))

    def handle_with_salt(handler: Any, request: Any, stop_words: list[str]) -> None:
        request.salt, request.prepared = handler.salt, None
        handle(handler, request, stop_words)

    handler_class.validate_model_parameters, handler_class.handle_completion = validate_with_salt, handle_with_salt


def _model_provider(base: Any, versions: Callable[[], Hashable]) -> Any:
    class ModelProvider(base):  # type: ignore[misc]
        served: _Served | None = None
        started = threading.Event()

        def load_default(self) -> None:
            try:
                super().load_default()
            finally:
                self.started.set()

        def load(self, *arguments: Any, **options: Any) -> Any:
            loaded = super().load(*arguments, **options)
            if self.served is None:
                quantization = Quantization(*(getattr(self.cli_args, name) for name in Quantization._fields))
                shared = SharedStates(self.model, self.draft_model, quantization if self.cli_args.kv_bits else None)
                key = self.model_key, versions(), tuple(shared.identity.items())
                self.served = _Served(self.tokenizer, shared, self.model_key, key)
            return loaded

        def reset(self) -> None:
            self.served = None
            super().reset()

        def served_as(self, asked: Any) -> _Served | None:
            """The loaded model, if it is the one that a request asks for."""
            served, given = self.served, self.cli_args
            paths = (given.model, given.adapter_path) if asked.model == _DEFAULT else (asked.model, asked.adapter)
            draft = given.draft_model if asked.draft == _DEFAULT else asked.draft
            return served if served and served.paths == (*paths, draft) else None

    return ModelProvider


def _response_generator(server: Any) -> Any:
    class ResponseGenerator(server.ResponseGenerator):  # type: ignore[misc]
        def __init__(self, model_provider: Any, prompt_cache: Any) -> None:
            self._rank_lookups = RankLookups()
            server.stream_generate = functools.partial(_stream_generate, server.stream_generate, self)
            super().__init__(model_provider, OwnCache(prompt_cache))  # This starts the generation thread.

        def generate(self, request: Any, generation_args: Any, *arguments: Any, **options: Any) -> Any:
            """This runs in the request's own thread."""
            while not self.model_provider.started.wait(1) and self.generation_available():
                pass
            if not self.model_provider.is_distributed:
                self._prepare(self.model_provider.served_as(generation_args.model), request, generation_args)
                self.after_lookup(request, *arguments, **options)
            context, responses = super().generate(request, generation_args, *arguments, **options)

            def then_wait_for_writes() -> Iterator[Any]:
                yield from responses
                request.prepared.job.prompt.wait_for_writes()

            return context, then_wait_for_writes()

        def after_lookup(self, request: Any, progress_callback: Any = None) -> None:
            """For a subclass that can lengthen the hit."""

        def _next_request(self, timeout: float | None = None) -> Any:
            if not self.model_provider.is_distributed:
                return super()._next_request(timeout)
            while True:
                waits = timeout and (_POLL_SECONDS if self._rank_lookups else timeout)
                if (arrived := super()._next_request(waits)) is None:
                    break
                _, request, args = arrived
                served = self.model_provider.served_as(args.model)
                self._rank_lookups.add(arrived, functools.partial(self._prepare, served, request, args))
            return self._rank_lookups.agreed()

        def _tokenize(self, tokenizer: Any, request: Any, args: Any) -> Any:
            served = self.model_provider.served
            if request.prepared is None or request.prepared.job.prompt.shared is not served.shared:
                # Its model has only just been loaded, by this thread, or else it has images or a fault.
                request.prepared = self._tokenized(served, request, args)
                self._look_up(served, request, args, 0 if self.model_provider.is_distributed else None)
            job, (tokens, segments, kinds, *rest) = request.prepared
            job.prompt.stops = self._share_object(job.prompt.stops)
            self.prompt_cache.next_job = job
            return tokens, *_cut(tokens, segments, kinds, job.prompt.stops), *rest

        def _prepare(self, served: _Served | None, request: Any, args: Any, limit: int | None = None) -> int:
            """Runs outside the generation thread, and returns how many tokens the cluster has."""
            request.prepared = None
            try:
                # Images become arrays of MLX, which belong to the thread that made them.
                if served and not any(server._image_parts(request.messages)):
                    request.prepared = self._tokenized(served, request, args)
                    return self._look_up(served, request, args, limit)
            except Exception:  # A bad request fails again in the generation thread, which reports it.
                logging.getLogger("boltmem").debug("A request could not be looked up", exc_info=True)
                request.prepared = None
            return 0

        def _tokenized(self, served: _Served, request: Any, args: Any) -> _Prepared:
            tokenized = super()._tokenize(served.tokenizer, request, args)
            prompt = Prompt(served.shared, list(tokenized[0]), request.salt)
            return _Prepared(Job(prompt, (served.key, request.salt), tokenized[-1] is not None), tokenized)

        def _look_up(self, served: _Served, request: Any, args: Any, limit: int | None = None) -> int:
            job = request.prepared.job
            if job.has_images or not job.prompt.tokens or not served.shared.identity:
                return 0
            prompt, held = job.prompt, self.prompt_cache.held(job)
            prompt.found = served.shared.find(prompt.tokens, prompt.salt, held, limit)
            ends: Any = turns.of_text(served.tokenizer, prompt.tokens)
            if request.request_type == "chat" and served.tokenizer.has_chat_template:
                options = self.cli_args.chat_template_args | (args.chat_template_kwargs or {})
                options |= {"tools": request.tools}
                ends = turns.of_chat(served.tokenizer, prompt.tokens, request.messages, options)
            prompt.stop_within(ends, max(held, prompt.found.length))
            return int(prompt.found.length)

    return ResponseGenerator


def _cut(tokens: list[int], segments: list[Any], kinds: list[str], stops: list[int]) -> tuple[list[Any], list[str]]:
    """A batch pauses at the end of each segment, and hands its state to `insert_cache`."""
    ends = dict.fromkeys(stops, SNAPSHOT) | dict(zip(itertools.accumulate(map(len, segments)), kinds, strict=True))
    # The last token is always computed alone, so the last segment's pause is before it, where a stop may be too.
    if len(segments[-1]) > 1:
        ends.pop(len(tokens) - 1, None)
    order = sorted(ends)
    return [tokens[start:end] for start, end in itertools.pairwise([0, *order])], [ends[end] for end in order]


def _batch_generator(base: Any) -> Any:
    class BatchGenerator(base):  # type: ignore[misc]
        """Gives each state that leaves the batch its request back."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            self._jobs: dict[int, Job] = {}

        def insert_segments(self, *, caches: list[JobState], **options: Any) -> Any:
            uids = super().insert_segments(caches=caches, **options)
            self._jobs |= {uid: state.job for uid, state in zip(uids, caches, strict=True)}
            return uids

        def extract_cache(self, uids: list[int]) -> dict[int, tuple[JobState, list[int]]]:
            extracted = super().extract_cache(uids)
            return {uid: (JobState(state, self._jobs[uid]), tokens) for uid, (state, tokens) in extracted.items()}

        def next(self) -> Any:
            prefilled, generated = super().next()
            for response in generated:
                if response.finish_reason is None:
                    state_now = functools.partial(self._state_of, response.uid)
                    self._jobs[response.uid].prompt.add_to_reply(response.token, state_now)
                else:
                    response.prompt_cache = JobState(response.prompt_cache, self._jobs.pop(response.uid))
            return prefilled, generated

        def remove(self, uids: list[int], **options: Any) -> Any:
            removed = super().remove(uids, **options)
            for uid in uids:
                self._jobs.pop(uid, None)
            return removed

        def _state_of(self, uid: int) -> JobState:
            return self.extract_cache([uid])[uid][0]

    return BatchGenerator


def _stream_generate(usual: Any, generator: Any, *, prompt_cache: JobState, **options: Any) -> Any:
    """For requests that are not batched: those with a seed, a draft model, a quantized cache or images."""
    job = prompt_cache.job
    if job.has_images or not job.prompt.tokens:
        return usual(prompt_cache=prompt_cache, **options)

    def keep_before_guessing() -> None:
        if len(job.prompt.shared.models) > 1:
            generator.prompt_cache.keep(job, job.prompt.tokens[:-1], copy.deepcopy(list(prompt_cache)), "assistant")

    given = {name: value for name, value in options.items() if name not in ("model", "draft_model", "prompt")}
    return job.prompt.generate(prompt_cache, prompt_cache.cached, keep_before_guessing, **given)
