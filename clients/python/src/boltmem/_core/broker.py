"""The calls of `boltmem.Broker` on regions, transfers, broadcasts and the node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from .. import transfer
from .._arrays import dtypes
from .._arrays.layout import Shape, dimensions, whole_number
from .._common.deadline import checked_seconds, poll_ms
from .._common.json import Json, given
from .._connection.client import Client
from .._connection.http import path_of
from ..broadcast import Broadcast
from ..errors import InvalidRequestError, RegionFailedError, RegionNotFoundError
from ..region import Region
from ..transfer import Transfer, TransferOptions

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class CoreBroker:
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
            dtype=None if dtype is None else dtypes.resolve(dtype).name,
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
        min_signal = 0 if signal is None else whole_number("signal", signal)
        if not client.local:
            region = self.get(ref, signal=signal, sealed=sealed, timeout=timeout)
            if region.failure is not None:
                raise RegionFailedError(f"Region {ref} has failed: {region.failure}")
            return region
        try:
            region = Region(client, *client.session.hold("open", {"region": ref}))
            if region.signal_value >= min_signal and (region.sealed or not sealed):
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

    def regions(
        self,
        labels: Mapping[str, str] | None = None,
        *,
        search: str | None = None,
        order: Literal["oldest", "newest"] = "oldest",
        node: str | None = None,
        page_size: int = 1000,
    ) -> Iterator[Region]:
        """The regions, here or on the peer `node`, that have all these labels. Like `get`, it takes no holds.

        `search` keeps those whose name has that text, in any case, or whose id it is.
        """
        query = given(
            label=[f"{key}={value}" for key, value in (labels or {}).items()],
            search=search,
            # A broker of the first release refuses this parameter.
            order=None if order == "oldest" else order,
            node=node,
            limit=page_size,
        )
        after = None
        while True:
            page = self._client.http.json("GET", "/regions", **query, after=after)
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
        replace: bool = False,
        transport: Literal["auto", "rdma", "tcp"] | None = None,
        timeout_ms: int | None = None,
        wait: float = 0,
    ) -> Broadcast:
        """Starts to put a sealed region or a loaded model on every other node, or on `nodes`.

        What a node already has is skipped, so a second call resumes the first. A node that has another model of that
        name gets nothing, unless `replace` unloads that one. The other keywords are those of `push`.
        """
        if nodes is not None and not isinstance(nodes, Iterable):
            raise InvalidRequestError(f"nodes must be a list of node names, not {nodes!r}.")
        request = given(
            region=_ref_of(region),
            nodes=None if nodes is None else [nodes] if isinstance(nodes, str) else list(nodes),
            replace=replace or None,
            transport=transport,
            timeoutMs=timeout_ms,
        )
        return self._start_broadcast(request, wait)

    def pull_model(
        self,
        name: str,
        node: str,
        *,
        replace: bool = False,
        transport: Literal["auto", "rdma", "tcp"] | None = None,
        timeout_ms: int | None = None,
        wait: float = 0,
    ) -> Broadcast:
        """Starts to fetch a whole model from the peer `node`. The keywords are those of `push_to_all`."""
        request = given(region=name, replace=replace or None, transport=transport, timeoutMs=timeout_ms)
        return self._start_broadcast(request | {"from": node}, wait)

    def _start_broadcast(self, request: Json, wait: float) -> Broadcast:
        wait_ms = poll_ms(checked_seconds("wait", wait))
        return Broadcast(self._client, self._client.http.json("POST", "/broadcasts", request, waitMs=wait_ms or None))

    def broadcast(self, broadcast_id: str) -> Broadcast:
        return Broadcast(self._client, self._client.http.json("GET", path_of("broadcasts", broadcast_id)))

    def node(self) -> dict[str, Any]:
        """The JSON of GET /node: `node`, `version`, `capacityBytes`, `usedBytes` and more."""
        return self._client.http.json("GET", "/node")

    def holds(self) -> list[dict[str, Any]]:
        """The `holds` of GET /holds. A worker's has its `pid`, and the name of its `process` if that is known."""
        self._client.await_releases()
        return list(self._client.http.json("GET", "/holds")["holds"])

    def trim(self) -> dict[str, Any]:
        """Gives the broker's empty slabs back to the system now, and returns how many `slabs` and `bytes` that was."""
        self._client.await_releases()
        return self._client.http.json("POST", "/slabs/trim")

    def peers(self) -> list[dict[str, Any]]:
        return list(self._client.http.json("GET", "/peers")["peers"])

    def forget_peer(self, node: str) -> dict[str, Any]:
        """Has every node forget a peer that is gone for good. Lists the `nodes` that did, and the `unanswered`."""
        return self._client.http.json("DELETE", path_of("peers", node))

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

    def __enter__(self) -> Self:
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
