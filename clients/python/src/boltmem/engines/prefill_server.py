"""boltmem-prefill: computes prompts with Transformers, into the prefix cache, for decoders on other machines."""

from __future__ import annotations

import argparse
import logging
import os
import socket
import sys
from http.server import BaseHTTPRequestHandler

from .._arrays import extras
from ..broker import Broker, connect
from ..errors import BoltmemError, InvalidRequestError
from . import _checks, transformers
from ._entries import CHUNK_TOKENS
from ._prefill import tls
from ._prefill.metrics import Metrics
from ._prefill.routes import Listener, Routes, send, send_problem
from ._prefill.service import MAX_JOBS, Engine, Service

_PORT = 7472
_HEALTH_SECONDS = 5


class _Health(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        if self.path != "/health":
            self.do_POST()
            return
        try:
            connect(local=False, timeout=_HEALTH_SECONDS).close()
        except BoltmemError as failure:
            send_problem(self, 503, str(failure))
        else:
            send(self, 200, "application/json", b'{"status": "ok"}\n')

    def do_POST(self) -> None:
        send_problem(self, 404, "This server only prefills. Give its URL to boltmem-mlx-server as --prefill-url.")

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The metrics count them."""


class _Handler(Routes, _Health):
    pass


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("boltmem-prefill", description=__doc__, epilog="BOLTMEM_URL names the broker.")
    add = parser.add_argument
    add("--model", required=True, help="a folder, a hub id, or the name of a model that is loaded here or on a peer")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=_PORT, help="(default: %(default)s)")
    add("--device", help="cpu, cuda or cuda:N (default: cuda if there is one)")
    add("--prefill-token-file", metavar="FILE", help="a secret that the decoders have too; needed off loopback")
    add("--max-tokens", type=int, metavar="N", help="the most of a prompt to compute (default: what the GPU holds)")
    add("--max-jobs", type=int, metavar="N", default=MAX_JOBS, help="the queue's length (default: %(default)s)")
    add("--replace", action="store_true", help="unload another model of the same name")
    options = parser.parse_args()
    if options.max_tokens is not None and options.max_tokens < CHUNK_TOKENS:
        parser.error(f"--max-tokens must be at least {CHUNK_TOKENS}")
    if options.max_jobs < 1 or not 0 < options.port < 1 << 16:
        parser.error("--max-jobs must be at least 1, and --port from 1 to 65535")
    if not (options.prefill_token_file or tls.is_loopback(options.host)):
        parser.error(f"--host {options.host} needs --prefill-token-file, since prompts must not travel in the clear")
    return options


def _load(broker: Broker, options: argparse.Namespace) -> Engine:
    torch = extras.load("torch", "transformers")
    devices = ["cpu", *["cuda"] * torch.cuda.is_available(), *(f"cuda:{n}" for n in range(torch.cuda.device_count()))]
    if (device := options.device or devices[:2][-1]) not in devices:
        raise InvalidRequestError(f"PyTorch finds no device {device}. It has {', '.join(devices)}.")
    model, tokenizer, weights = transformers.load_with_weights(options.model, broker, replace=options.replace)
    if tokenizer is None:
        raise InvalidRequestError("The model has no tokenizer, so no decoder could check it. Load its whole folder.")
    from ._prefill.transformers_engine import TransformersEngine  # It imports PyTorch, which takes seconds.

    try:
        engine = TransformersEngine(
            broker, model, tokenizer, weights.fingerprint, torch.device(device), options.max_tokens
        )
        engine.warm_up()
    except torch.OutOfMemoryError as cause:
        raise InvalidRequestError(f"The model does not fit on {device}: {cause}") from None
    limit = engine.description.max_tokens
    logging.info("Prefilling up to %d tokens of a prompt on %s, at %s:%d.", limit, device, options.host, options.port)
    return engine


def main() -> None:
    options = _options()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s - %(levelname)s - %(message)s")
    try:
        context = tls.from_token_file(options.prefill_token_file).server if options.prefill_token_file else None
        service = Service(lambda: engine, Metrics(), options.max_jobs)
        Listener.address_family, *_, address = socket.getaddrinfo(options.host, options.port, type=socket.SOCK_STREAM)[
            0
        ]
        engine = _load(_checks.local_broker(None), options)
        Listener(address, _Handler, service, context).serve_forever()
    except (BoltmemError, ImportError, OSError, ValueError) as failure:
        sys.exit(f"boltmem-prefill: {failure}")
    except KeyboardInterrupt:
        os._exit(130)  # Without waiting for the queue.


if __name__ == "__main__":
    main()
