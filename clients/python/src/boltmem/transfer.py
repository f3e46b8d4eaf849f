"""A copy between regions, on one node or across a link."""

from __future__ import annotations

from typing import Literal, TypedDict

from ._arrays import segments as _segments
from ._common.deadline import checked_seconds, poll_ms
from ._common.json import Json, encode, given
from ._connection.client import Client
from ._connection.operation import Operation
from ._local.transfer_socket import MAX_WAIT_MS, MAX_WAITS
from .errors import InvalidRequestError


class TransferOptions(TypedDict, total=False):
    """The keywords of `Broker.push`, `pull` and `copy`."""

    segments: _segments.Segments | None
    """Rows of (source offset, destination offset, length), in bytes. The default is the whole region."""
    create: bool
    """Makes the destination if it is missing. True by default."""
    ttl_seconds: int | None
    """For a destination that this transfer makes."""
    follow: bool
    """Fails the destination if the source or its node goes before the destination is sealed."""
    signal: int | None
    seal: bool
    transport: Literal["auto", "rdma", "tcp"]
    timeout_ms: int | None
    """Limits the time without progress."""
    wait: float
    """Seconds for which the call itself waits. If the transfer ends in them, `Transfer.wait` costs no request."""


class Transfer(Operation):
    """Its properties are as of the last reply. `refresh`, `done` and `wait` bring them up to date."""

    _noun = "transfer"

    @property
    def transport(self) -> str | None:
        """`rdma`, `tcp` or `local`, once it is chosen."""
        return self._info.get("transport")

    @property
    def fallback_reason(self) -> str | None:
        return self._info.get("fallbackReason")

    @property
    def destination_id(self) -> str | None:
        return self._info.get("destinationId")

    @property
    def route(self) -> list[str]:
        """The nodes that the bytes pass, from the source to the destination."""
        return list(self._info.get("route") or ())

    def _ask(self, method: str, wait_ms: int | None = None) -> Transfer:
        if method == "GET" and wait_ms:
            for _ in range(MAX_WAITS):
                brief_ms = min(wait_ms, MAX_WAIT_MS)
                if (info := self._client.ask_of_transfer("await", {"transfer": self.id, "waitMs": brief_ms})) is None:
                    break
                wait_ms -= brief_ms
                if self._update(info).state != "running" or not wait_ms:
                    return self
        return super()._ask(method, wait_ms)


def start(client: Client, source: Json, destination: Json, options: TransferOptions) -> Transfer:
    if unknown := options.keys() - TransferOptions.__optional_keys__:
        known = ", ".join(sorted(TransferOptions.__optional_keys__))
        raise InvalidRequestError(f"Unknown option {min(unknown)}. A transfer's options are: {known}.")
    making = given(
        create=options.get("create", True), ttlSeconds=options.get("ttl_seconds"), follow=options.get("follow")
    )
    body = encode(
        given(
            source=source,
            destination=destination | making,
            signal=options.get("signal"),
            seal=options.get("seal"),
            transport=options.get("transport"),
            timeoutMs=options.get("timeout_ms"),
        )
    )
    if (segments := options.get("segments")) is not None:
        body = b'%b,"segments":%b}' % (body[:-1], _segments.encode(segments))
    wait_ms = poll_ms(checked_seconds("wait", options.get("wait", 0)))
    if (info := client.ask_of_transfer("start", body)) is None:
        return Transfer(client, client.http.json("POST", "/transfers", body, waitMs=wait_ms or None))
    transfer = Transfer(client, info)
    if wait_ms and transfer.state == "running":
        transfer._ask("GET", wait_ms)
    if (error := transfer.error) is not None:
        raise error
    return transfer
