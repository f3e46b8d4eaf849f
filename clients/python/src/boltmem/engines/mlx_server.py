"""boltmem-mlx-server: the installed `mlx_lm.server`, with its models from shared memory and the prefix cache.

That server has no plug-in point, but it looks a few names up in its own module, and this rebinds them.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import io
import json
import logging
import os
import signal
import sys
from typing import Any, NoReturn

from .._arrays import extras
from .._models import catalog, loading
from ..broker import connect
from ..errors import BoltmemError
from . import _checks, mlx_lm
from ._mlx_cache import prefill_hooks, server_hooks
from ._mlx_ranks import Ranks
from .mlx_lm import Loaded

_HELP = """boltmem-mlx-server is mlx_lm.server, with the models in boltmem's shared memory and the cluster's prefix
cache. It finds the broker by BOLTMEM_URL. A model may also be the name of one that is loaded here or on a peer. It has
these options besides mlx_lm.server's, which follow."""
_LISTING_SECONDS = 15


class _Models:
    """What the server has loaded. Only its generation thread uses this, until the process ends."""

    def __init__(self, *, replace: bool) -> None:
        self._replace = replace
        self.own: set[str] = set()
        """The sources on the command line. They stay attached, so that no broker is needed to come back to them."""
        self.versions: list[str] = []
        """Of the model and the draft model that are being served."""
        self._kept: dict[tuple[str, str | None], Loaded] = {}
        self._borrowed: list[Loaded] = []
        self._brought: list[str] = []
        self._seen: set[str] = set()

    def load(self, source: str, return_config: bool = False, **options: Any) -> tuple[Any, ...]:
        key = source, options.get("adapter_path")
        if (loaded := self._kept.get(key)) is None:
            is_first = source in self.own and source not in self._seen
            options |= {"replace": self._replace} if is_first else {"brought": self._brought}
            loaded = mlx_lm.load_with_details(source, None, **options)
            if is_first:
                self._kept[key] = loaded
            else:
                self._borrowed.append(loaded)
            self._seen.add(source)
        self.versions.append(loaded.version)
        return loaded[: 3 if return_config else 2]

    def sharded_load(self, source: str, pipeline_group: Any = None, tensor_group: Any = None, **options: Any) -> Any:
        return self.load(source, ranks=Ranks(pipeline_group, tensor_group), **options)

    def release(self) -> None:
        for loaded in self._borrowed:
            loaded.model.clear()  # The server still has a reference to it.
            loaded.weights.close()
        self.unload_borrowed()
        self._borrowed, self._brought, self.versions = [], [], []
        gc.collect()

    def unload_borrowed(self) -> None:
        """Unloads what only a request asked for, unless another process has come to use it."""
        with contextlib.suppress(BoltmemError):  # A broker that has gone has released them too.
            _unload_unused(self._brought)


def _unload_unused(names: list[str]) -> None:
    if not names:
        return
    with connect() as broker:
        in_use = {hold["region"] for hold in broker.holds() if hold["pid"] not in (None, os.getpid())}
        for entry in catalog.here(broker._client):
            if entry["name"] in names and in_use.isdisjoint(region["id"] for region in entry["regions"]):
                loading.delete_regions(broker, entry["regions"])


def _model_ids() -> set[str]:
    """Those that an engine can use: a model that was loaded with no source has no configuration either."""
    with contextlib.suppress(BoltmemError), connect(local=False, timeout=_LISTING_SECONDS) as broker:
        return {
            entry["source"] if entry["commit"] else catalog.original_name(entry)
            for entry in broker.models()
            if entry["state"] == "whole" and entry["source"]
        }
    return set()


def _rebind(server: Any, models: _Models) -> None:
    class ModelProvider(server.ModelProvider):  # type: ignore[misc]
        def load_default(self) -> None:
            models.own = {self.cli_args.model, self.cli_args.draft_model} - {None}
            try:
                super().load_default()
            except (BoltmemError, OSError, ValueError) as failure:
                # This is not the main thread, and the server would stay up with nothing to serve.
                _exit(failure)

        def reset(self) -> None:
            super().reset()
            models.release()

    list_own_models = server.APIHandler.handle_models_request
    no_cache = extras.load("huggingface_hub.errors").CacheNotFound

    def list_models(handler: Any) -> None:
        connection, handler.wfile = handler.wfile, io.BytesIO()
        with contextlib.suppress(no_cache):  # As on a node that never had the files.
            list_own_models(handler)
        head, _, body = handler.wfile.getvalue().partition(b"\r\n\r\n")
        handler.wfile = connection
        listed = {model["id"]: model for model in (json.loads(body)["data"] if body else [])}
        wanted = handler.path.partition("/v1/models/")[2]
        for model_id in sorted(_model_ids() | (models.own & {handler.response_generator.cli_args.model})):
            if wanted in ("", model_id) and os.path.realpath(model_id) not in listed:
                listed.setdefault(model_id, {"id": model_id, "object": "model", "created": handler.created})
        connection.write(b"%b\r\n\r\n%b" % (head, json.dumps({"object": "list", "data": [*listed.values()]}).encode()))

    server.load, server.sharded_load = models.load, models.sharded_load
    server.ModelProvider = ModelProvider
    server.APIHandler.handle_models_request = list_models


def checked_server() -> Any:
    mlx_lm.checked_utils()
    server = extras.load("mlx_lm.server")
    needs = {
        "load": "adapter_path tokenizer_config return_config",
        "sharded_load": "pipeline_group tensor_group return_config",
        "main": "",
        "ModelProvider.load_default": "",
        "ModelProvider.reset": "",
        "APIHandler.handle_models_request": "",
    }
    _checks.check_names(server, needs | server_hooks.NEEDS | prefill_hooks.NEEDS, "mlx-lm", mlx_lm.TESTED)
    return server


def _exit(failure: Exception) -> NoReturn:
    logging.getLogger("boltmem").debug("The start failed", exc_info=failure)
    print(f"boltmem-mlx-server: {failure}", file=sys.stderr, flush=True)
    os._exit(1)


def _own_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("boltmem-mlx-server", description=_HELP, add_help=False, allow_abbrev=False)
    add = parser.add_argument
    add("--replace", action="store_true", help="Unload another model of the same name, such as earlier weights")
    add(
        "--prefill-url", action="append", default=[], metavar="URL", help="Have long prompts computed there; may repeat"
    )
    add("--prefill-min-tokens", type=int, metavar="N", help="What is long, instead of going by the measured rates")
    add("--prefill-other-weights", action="store_true", help="Accept that the server has this model in another form")
    add("--prefill-token-file", metavar="FILE", help="A secret that both ends of a prefill have; needed off loopback")
    return parser


def main() -> None:
    parser = _own_parser()
    options, sys.argv[1:] = parser.parse_known_args()
    models = _Models(replace=options.replace)
    try:
        if {"-h", "--help"} & set(sys.argv):
            print(parser.format_help())
        else:
            _checks.local_broker(None).close()
        server = checked_server()
        _rebind(server, models)
        server_hooks.install(server, lambda: tuple(models.versions))
        prefill_hooks.install(server, options)
    except (BoltmemError, ImportError) as failure:
        _exit(failure)

    def terminate(number: int, frame: object) -> None:
        models.unload_borrowed()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, terminate)
    try:
        server.main()
    finally:
        models.unload_borrowed()


if __name__ == "__main__":
    main()
