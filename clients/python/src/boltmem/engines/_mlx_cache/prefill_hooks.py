"""Rebinds the names in `mlx_lm.server` that make it a prefill server, and a decoder that uses others."""

from __future__ import annotations

import argparse
import concurrent.futures
import functools
import logging
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..._arrays import extras
from ...errors import InvalidRequestError
from .._entries import CHUNK_TOKENS
from .._prefill import tls
from .._prefill.client import Client
from .._prefill.metrics import Metrics
from .._prefill.protocol import PrefillError
from .._prefill.routes import Listener, Routes
from .._prefill.service import Service
from .prefill_engine import MlxEngine
from .remote_prefill import RemotePrefill, Settings

NEEDS = {
    "_run_http_server": "host port response_generator server_class handler_class",
    "APIHandler._set_stream_headers": "",
}
_CALL_SECONDS = 600
_NO_HEADERS = "HTTP/0.9"


def install(server: Any, options: argparse.Namespace) -> None:
    """Comes after `server_hooks.install`."""
    contexts = tls.from_token_file(options.prefill_token_file) if options.prefill_token_file else None
    clients = [Client(url, contexts.client if contexts else None) for url in dict.fromkeys(options.prefill_url)]
    if not clients and (options.prefill_min_tokens is not None or options.prefill_other_weights):
        raise InvalidRequestError("--prefill-min-tokens and --prefill-other-weights need --prefill-url.")
    if options.prefill_min_tokens is not None and options.prefill_min_tokens < 1:
        raise InvalidRequestError(f"--prefill-min-tokens must be at least 1, not {options.prefill_min_tokens}.")
    if clients and extras.load("mlx.core").distributed.init().size() > 1:
        raise InvalidRequestError("A model that is sharded over several ranks cannot use --prefill-url.")
    metrics, run = Metrics(), server._run_http_server
    settings = Settings(clients, options.prefill_min_tokens, options.prefill_other_weights)

    def serve(host: str, port: int, generator: Any) -> None:
        class Server(Listener):
            def __init__(self, address: Any, handler: Any) -> None:
                service = Service(generator.model_provider.loaded_engine, metrics)
                super().__init__(address, handler, service, contexts.server if contexts else None)

        run(host, port, generator, server_class=Server, handler_class=_handler(server.APIHandler, bool(clients)))

    server._run_http_server = serve
    server.ModelProvider = _model_provider(server.ModelProvider, settings, metrics)
    server.ResponseGenerator = _response_generator(server.ResponseGenerator)


def _model_provider(base: Any, settings: Settings, metrics: Metrics) -> Any:
    class ModelProvider(base):  # type: ignore[misc]
        engine: MlxEngine | None = None
        remote: RemotePrefill | None = None
        generator: Any

        def load(self, *arguments: Any, **options: Any) -> Any:
            loaded = super().load(*arguments, **options)
            if self.engine is None:
                name, step = self.model_key[0], self.cli_args.prefill_step_size
                call = functools.partial(self._call, self.served)
                self.engine = MlxEngine(name, self.served.shared, self.tokenizer, call, step)
                try:
                    self.remote = RemotePrefill(self.engine, settings, metrics) if settings.clients else None
                except Exception as failure:  # The model can still be served.
                    logging.getLogger("boltmem").warning("Computing all prompts here. %s", failure)
            return loaded

        def reset(self) -> None:
            if self.engine:
                self.engine.is_loaded = False
            self.engine = self.remote = None
            super().reset()

        def loaded_engine(self) -> MlxEngine:
            if (engine := self.engine) is None:
                raise PrefillError("busy", "It has not loaded a model yet.")
            return engine

        def _call(self, served: object, function: Callable[[], Any]) -> Any:
            result: concurrent.futures.Future[Any] = concurrent.futures.Future()

            def run() -> None:
                try:
                    if self.served is not served:
                        raise PrefillError("failed", "A request has made the server load another model.")
                    result.set_result(function())
                except Exception as failure:
                    result.set_exception(failure)

            self.generator.requests.put(run)
            if not concurrent.futures.wait([result], _CALL_SECONDS).done:
                raise PrefillError("busy", f"The server was busy with other requests for {_CALL_SECONDS} s.")
            return result.result()

    return ModelProvider


def _response_generator(base: Any) -> Any:
    class ResponseGenerator(base):  # type: ignore[misc]
        def __init__(self, model_provider: Any, prompt_cache: Any) -> None:
            model_provider.generator = self
            super().__init__(model_provider, prompt_cache)

        def _next_request(self, timeout: float | None = None) -> Any:
            if not callable(request := super()._next_request(timeout)):
                return request
            request()
            return None

        def after_lookup(self, request: Any, progress_callback: Any = None) -> None:
            remote, job = self.model_provider.remote, request.prepared and request.prepared.job
            if remote and job and not job.has_images and job.prompt.shared is remote.shared:

                def waiting(done: int) -> None:
                    request.keep_open()
                    progress_callback(done, len(job.prompt.tokens))

                remote.extend(job.prompt, self.prompt_cache.held(job), waiting)
            request.looked_up_at = time.monotonic()

        def generate(self, request: Any, *arguments: Any, **options: Any) -> Any:
            remote = self.model_provider.remote
            context, responses = super().generate(request, *arguments, **options)

            def timed() -> Iterator[Any]:
                """The first token ends a prefill here."""
                for number, response in enumerate(responses):
                    if not number and (computed := len(context.prompt) - context.prompt_cache_count) > CHUNK_TOKENS:
                        remote.local.add(time.monotonic() - request.looked_up_at, computed)
                    yield response

            return context, timed() if remote else responses

    return ResponseGenerator


def _handler(base: Any, is_decoder: bool) -> Any:
    class Handler(Routes, base):  # type: ignore[misc]
        def handle_completion(self, request: Any, stop_words: list[str]) -> None:
            if is_decoder:  # Ranks pickle their requests.
                request.keep_open = self._keep_open
            super().handle_completion(request, stop_words)

        def _keep_open(self) -> None:
            """Raises if the client has hung up. Otherwise a stream can take mlx-lm's keepalives from now on."""
            if _has_hung_up(self.connection):
                raise ConnectionAbortedError("The client has hung up.")
            if self.stream and self.request_version != _NO_HEADERS:
                self._set_stream_headers(200)
                self.end_headers()
                self.request_version = _NO_HEADERS  # mlx-lm would send them again.

    return Handler


def _has_hung_up(connection: socket.socket) -> bool:
    try:
        return not socket.socket.recv(connection, 1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
