"""The connection to one broker."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from . import _dtypes, _loading, transfer
from ._client import Client
from ._deadline import checked_seconds, poll_ms
from ._http import Http, path_of
from ._json import Json, given
from ._layout import Shape, dimensions, whole_number
from ._session import Session
from .broadcast import Broadcast
from .errors import InvalidRequestError, NotLocalError, ProtocolError, RegionFailedError, RegionNotFoundError
from .region import Region
from .transfer import Transfer, TransferOptions
from .weights import Weights, open_weights

if TYPE_CHECKING:
    from typing_extensions import Unpack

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
) -> Broker:
    """Connects over REST, and over the broker's Unix socket too if that is within reach.

    `url`, `token`, `ca_file` and `socket` default to BOLTMEM_URL, BOLTMEM_TOKEN, BOLTMEM_CA_FILE and BOLTMEM_SOCKET.
    `socket` is for a container that sees the socket at another path than the broker does. `local=True` insists on the
    socket, and `local=False` leaves it alone. `timeout` is how many seconds the broker may take to answer.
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
    if local is False:
        return Broker(Client(http, node["node"], None, "connect() was given local=False"))
    socket = socket or os.environ.get("BOLTMEM_SOCKET")
    try:
        session = Session(os.fspath(socket or node["socket"]), node["epoch"], token, timeout)
    except NotLocalError as cause:
        if local or socket:
            raise NotLocalError(f"Cannot share memory with the broker at {url}: {cause}.") from None
        return Broker(Client(http, node["node"], None, str(cause)))
    return Broker(Client(http, node["node"], session, ""))


class Broker:
    """Comes from `connect`. Any number of threads may use it."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @property
    def url(self) -> str:
        return self._client.url

    @property
    def local(self) -> bool:
        """Whether this process can map the broker's memory."""
        return self._client.local

    def create(
        self,
        size: int | str | None = None,
        *,
        shape: Shape | None = None,
        dtype: object = None,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        ttl_seconds: int | None = None,
        require: Iterable[str] | None = None,
        remote_access: bool = False,
        zeroed: bool = True,
    ) -> Region:
        """Makes a region of `size` (bytes, or text such as "64MiB"), or of `shape` and `dtype`.

        It is deleted when this connection ends, unless `keep` is called. Over HTTP alone it has no owner, and stays.
        With `zeroed=False` it may hold an earlier region's bytes.
        """
        request = given(
            size=size,
            shape=None if shape is None else dimensions(shape),
            dtype=None if dtype is None else _dtypes.resolve(dtype).name,
            name=name,
            labels=dict(labels) if isinstance(labels, Mapping) else labels,
            ttlSeconds=ttl_seconds,
            require=None if require is None else [require] if isinstance(require, str) else list(require),
            remoteAccess=remote_access or None,
        )
        client = self._client
        if client.local:
            return Region(client, *client.session.hold("create", {"region": request, "zeroed": zeroed}))
        return Region(client, client.http.json("POST", "/regions", request))

    def open(self, ref: str | Region, *, signal: int | None = None, sealed: bool = False, timeout: float = 0) -> Region:
        """Holds a region, after waiting up to `timeout` seconds for it to exist, reach `signal` and be sealed."""
        client, ref = self._client, _ref_of(ref)
        checked_seconds("timeout", timeout)
        least_signal = 0 if signal is None else whole_number("signal", signal)
        if not client.local:
            region = self.get(ref, signal=signal, sealed=sealed, timeout=timeout)
            if region.failure is not None:
                raise RegionFailedError(f"Region {ref} has failed: {region.failure}")
            return region
        try:
            region = Region(client, *client.session.hold("open", {"region": ref}))
            if region.signal_value >= least_signal and (region.sealed or not sealed):
                return region
            region.close()
        except RegionNotFoundError:
            if timeout == 0:
                raise
        ready = client.await_region(ref, signal, sealed, timeout, None)
        return Region(client, *client.session.hold("open", {"region": ready["id"]}))

    def get(
        self,
        ref: str | Region,
        *,
        node: str | None = None,
        signal: int | None = None,
        sealed: bool = False,
        timeout: float = 0,
    ) -> Region:
        """Like `open`, but takes no hold until a view is asked for, and can look on the peer `node`."""
        return Region(
            self._client, self._client.await_region(_ref_of(ref), signal, sealed, timeout, _node_of(ref, node))
        )

    def regions(self, labels: Mapping[str, str] | None = None, *, page_size: int = 1000) -> Iterator[Region]:
        """The regions that have all these labels, oldest first. Like `get`, it takes no holds."""
        selectors = [f"{key}={value}" for key, value in (labels or {}).items()]
        after = None
        while True:
            page = self._client.http.json("GET", "/regions", label=selectors, limit=page_size, after=after)
            yield from (Region(self._client, info) for info in page["regions"])
            if (after := page.get("next")) is None:
                return

    def delete(self, ref: str | Region, *, node: str | None = None) -> None:
        """Deletes a region here or on the peer `node`. Holds on it go on."""
        self._client.http.json("DELETE", path_of("regions", _ref_of(ref)), node=_node_of(ref, node))

    def push(
        self,
        region: str | Region,
        node: str,
        destination: str | Region | None = None,
        **options: Unpack[TransferOptions],
    ) -> Transfer:
        """Starts a copy to the peer `node`. The destination has the source's name unless it is given."""
        return transfer.start(self._client, _side(region, None), _side(destination or _name_of(region), node), options)

    def pull(
        self,
        region: str | Region,
        node: str,
        destination: str | Region | None = None,
        **options: Unpack[TransferOptions],
    ) -> Transfer:
        """Starts a copy from the peer `node`. The destination has the source's name unless it is given."""
        return transfer.start(self._client, _side(region, node), _side(destination or _name_of(region), None), options)

    def copy(self, region: str | Region, destination: str | Region, **options: Unpack[TransferOptions]) -> Transfer:
        """Starts a copy within this node."""
        return transfer.start(self._client, _side(region, None), _side(destination, None), options)

    def transfer(self, transfer_id: str) -> Transfer:
        return Transfer(self._client, self._client.http.json("GET", path_of("transfers", transfer_id)))

    def transfers(self, limit: int = 100) -> list[Transfer]:
        """The running and the recent ones, newest first."""
        listed = self._client.http.json("GET", "/transfers", limit=limit)["transfers"]
        return [Transfer(self._client, info) for info in listed]

    def push_to_all(
        self,
        region: str | Region,
        nodes: Iterable[str] | None = None,
        *,
        transport: Literal["auto", "rdma", "tcp"] | None = None,
        timeout_ms: int | None = None,
        wait: float = 0,
    ) -> Broadcast:
        """Starts to put a sealed region or a loaded model on every other node, or on `nodes`.

        What a node already has is skipped, so a second call resumes the first. The keywords are those of `push`.
        """
        if nodes is not None and not isinstance(nodes, Iterable):
            raise InvalidRequestError(f"nodes must be a list of node names, not {nodes!r}.")
        request = given(
            region=_ref_of(region),
            nodes=None if nodes is None else [nodes] if isinstance(nodes, str) else list(nodes),
            transport=transport,
            timeoutMs=timeout_ms,
        )
        wait_ms = poll_ms(checked_seconds("wait", wait))
        return Broadcast(self._client, self._client.http.json("POST", "/broadcasts", request, waitMs=wait_ms or None))

    def broadcast(self, broadcast_id: str) -> Broadcast:
        return Broadcast(self._client, self._client.http.json("GET", path_of("broadcasts", broadcast_id)))

    def load_safetensors(self, path: str | os.PathLike[str], *, name: str) -> Weights:
        """Reads a safetensors file, or a sharded folder, into sealed regions that outlive this process.

        If it fails, it leaves nothing behind.
        """
        return _loading.load(self, path, name)

    def tensors(self, name: str, *, timeout: float = 0) -> Weights:
        """Holds a model, after waiting up to `timeout` seconds for it to be loaded or pushed here."""
        return open_weights(self, name, timeout)

    def unload(self, name: str) -> None:
        """Deletes a model from this node, or what a push that was cut short left of one. Views stay valid."""
        _loading.unload(self, name)

    def node(self) -> dict[str, Any]:
        """The JSON of GET /node: `node`, `version`, `capacityBytes`, `usedBytes` and more."""
        return self._client.http.json("GET", "/node")

    def holds(self) -> list[dict[str, Any]]:
        return list(self._client.http.json("GET", "/holds")["holds"])

    def peers(self) -> list[dict[str, Any]]:
        return list(self._client.http.json("GET", "/peers")["peers"])

    def topology(self) -> dict[str, Any]:
        """The JSON of GET /topology: the names of the `nodes`, and the `links` between them."""
        return self._client.http.json("GET", "/topology")

    def devices(self) -> dict[str, Any]:
        return self._client.http.json("GET", "/devices")

    def health(self) -> dict[str, Any]:
        """The JSON of GET /actuator/health, whether its `status` is `UP` or not."""
        http = self._client.http
        with http.exchange("GET", "/actuator/health", {}, also_accept=503) as response:
            return http.read_json(response)

    def metrics(self) -> str:
        """In Prometheus's text format."""
        http = self._client.http
        with http.exchange("GET", "/actuator/prometheus", {}) as response, http.explaining():
            return response.read().decode()

    def create_connection(
        self,
        *,
        gid: str,
        qp_number: int,
        psn: int,
        device: str | None = None,
        lid: int | None = None,
        mtu: int | None = None,
        ttl_seconds: int | None = None,
    ) -> dict[str, Any]:
        """Pairs the caller's own RC queue pair with one of the broker's, for one-sided use of an rkey. Experimental.

        Returns the broker's end: `id`, `device`, `generation`, `gid`, `lid`, `qpNumber`, `psn`, `mtu` and `expiresAt`.
        """
        request = given(device=device, gid=gid, lid=lid, qpNumber=qp_number, psn=psn, mtu=mtu, ttlSeconds=ttl_seconds)
        return self._client.http.json("POST", "/connections", request)

    def delete_connection(self, connection_id: str) -> None:
        self._client.http.json("DELETE", path_of("connections", connection_id))

    def close(self) -> None:
        """Closes every region, and deletes those made here and not kept. Views stay valid for as long as they live."""
        self._client.close()

    def __enter__(self) -> Broker:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("A Broker cannot be pickled or copied. Pass its url, and connect to that.")

    def __repr__(self) -> str:
        state = "closed" if self._client.closed else "local" if self.local else "HTTP only"
        return f"<boltmem.Broker {self._client.node} at {self.url}, {state}>"


def _side(region: str | Region | None, node: str | None) -> Json:
    return given(node=node, region=None if region is None else _ref_of(region))


def _ref_of(region: str | Region) -> str:
    if isinstance(region, Region):
        return region.id
    if not isinstance(region, str):
        raise InvalidRequestError(f"Expected a Region, an id or a name, not {region!r}.")
    return region


def _node_of(region: str | Region, node: str | None) -> str | None:
    return region.node if node is None and isinstance(region, Region) else node


def _name_of(region: str | Region) -> str | None:
    if isinstance(region, Region):
        return region.name
    # Given no name, the broker looks the id up and uses that region's.
    return None if _ref_of(region).startswith("r_") else region
