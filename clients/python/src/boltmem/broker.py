"""The connection to one broker."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from ._common.deadline import checked_seconds
from ._connection.client import Client
from ._connection.http import Http
from ._core.broker import CoreBroker
from ._local.reconnecting import ReconnectingSession
from ._local.session import Address, Session
from ._models import catalog, from_arrays, loading, locating, publishing
from .broadcast import Broadcast
from .cache import PrefixCache
from .errors import InvalidRequestError, NotLocalError, ProtocolError
from .weights import Weights, open_weights

DEFAULT_URL = "http://127.0.0.1:7470"
_MAX_TIMEOUT_SECONDS = 86_400


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    socket: str | os.PathLike[str] | None = None,
    local: bool | None = None,
    timeout: float = 120,
    reconnect: bool = False,
) -> Broker:
    """Connects over REST, and over the broker's Unix socket too if that is within reach.

    `url`, `token`, `ca_file` and `socket` default to BOLTMEM_URL, BOLTMEM_TOKEN, BOLTMEM_CA_FILE and BOLTMEM_SOCKET.
    `socket` is for a container that sees the socket at another path than the broker does. `local=True` insists on the
    socket, and `local=False` leaves it alone. `timeout` is how many seconds the broker may take to answer.
    With `reconnect`, the connection outlives a restart of the broker, for which a call waits up to `timeout` seconds.
    """
    if not 0 < checked_seconds("timeout", timeout) <= _MAX_TIMEOUT_SECONDS:
        raise InvalidRequestError(f"timeout must be above 0 and at most {_MAX_TIMEOUT_SECONDS} seconds, not {timeout}.")
    url = url or os.environ.get("BOLTMEM_URL") or DEFAULT_URL
    if ca_file is None and url.lower().startswith("https:"):
        ca_file = os.environ.get("BOLTMEM_CA_FILE") or None
    token = os.environ.get("BOLTMEM_TOKEN") if token is None else token
    http = Http(url, token, ca_file, timeout)
    node = http.json("GET", "/node")
    if not {"node", "epoch", "socket"} <= node.keys():
        raise ProtocolError(f"GET {url}/node did not describe a node. Is it a boltmem broker?")
    http.awaits_restarts = reconnect
    if local is False:
        return Broker(Client(http, node["node"], None, "connect() was given local=False"))
    socket = socket or os.environ.get("BOLTMEM_SOCKET")
    try:
        ca_file = os.fspath(ca_file) if ca_file else None
        address = Address(connect, url, token, ca_file, os.fspath(socket or node["socket"]))
        session = (ReconnectingSession if reconnect else Session)(address, node["epoch"], timeout)
    except NotLocalError as cause:
        if local or socket:
            raise NotLocalError(f"Cannot share memory with the broker at {url}: {cause}.") from None
        return Broker(Client(http, node["node"], None, str(cause)))
    return Broker(Client(http, node["node"], session, ""))


class Broker(CoreBroker):
    """Comes from `connect`. Any number of threads may use it.

    The calls on models and the prefix cache are here. It inherits those on regions, transfers, broadcasts and the node.
    """

    def load_model(
        self,
        source: str | os.PathLike[str],
        name: str | None = None,
        *,
        revision: str | None = None,
        replace: bool = False,
        progress: Callable[[Broadcast], object] | None = None,
    ) -> Weights:
        """Puts a folder, a file or a hub id in shared memory with its small files, unless it is there already.

        A model that this machine has no files of is fetched from a peer that has it, with `progress` as in
        `Broadcast.wait`, or else downloaded. Another model of that name is an error, unless `replace` unloads it.
        """
        if name is not None:
            publishing.check_name(name)
        return loading.load_model(
            self, lambda: locating.locate(self, source, name, revision, replace=replace), replace, progress
        )

    def load_safetensors(self, path: str | os.PathLike[str], *, name: str) -> Weights:
        """Like `load_model`, but takes the weights alone, and the name must be free."""
        return loading.load_safetensors(self, path, name)

    def put_tensors(self, name: str, arrays: Mapping[str, Any], metadata: Mapping[str, str] | None = None) -> Weights:
        """Copies arrays of numpy, MLX or PyTorch into a model that outlives this process. The name must be free."""
        publishing.check_local(self)
        publishing.check_name(name)
        return publishing.publish(self, from_arrays.content(name, arrays, lambda key: arrays[key], metadata, {}, {}))

    def tensors(self, name: str, *, timeout: float = 0) -> Weights:
        """Holds a model by its name or hub id, after waiting up to `timeout` seconds for it to be here."""
        end = time.monotonic() + checked_seconds("timeout", timeout)
        return open_weights(self, catalog.name_of(self._client, name, timeout), max(0, end - time.monotonic()))

    def models(self, name: str | None = None, *, node: str | None = None) -> list[dict[str, Any]]:
        """The `models` of GET /models: each node's copy of each model, or of the one with this name or hub id."""
        return catalog.listed(self._client, name, node)

    def unload(self, name: str, *, node: str | None = None) -> None:
        """Deletes a model, or what a push left of one, here or on the peer `node`. Views stay valid."""
        if node is None:
            loading.unload(self, name)
        else:
            self._client.http.json("DELETE", "/models", name=name, node=node)

    def prefix_cache(self, identity: Mapping[str, Any], chunk_tokens: int = 256) -> PrefixCache:
        """The cluster's cache of prompt prefixes. `identity` must name all but the tokens that shapes their bytes."""
        return PrefixCache(self._client, identity, chunk_tokens)
