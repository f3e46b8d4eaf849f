"""The state that a broker object shares with its regions and transfers."""

from __future__ import annotations

import time
import weakref
from typing import Protocol

from .._common.deadline import checked_seconds, poll_ms
from .._common.fork import Origin
from .._common.json import Json
from .._local.session import Session
from ..errors import ClosedError, ConditionNotMetError, NotLocalError, RegionNotFoundError
from .http import Http, path_of


class Closeable(Protocol):
    def close(self) -> None: ...


class Client:
    def __init__(self, http: Http, node: str, session: Session | None, why_remote: str) -> None:
        self.url = http.url
        self.node = node
        self.local = session is not None
        self.address = None if session is None else session.address
        self.origin = Origin.current
        self.closed = False
        self._holders: set[weakref.ref[Closeable]] = set()
        self.pinned: set[Closeable] = set()
        """Regions that only an explicit close may end."""
        self._http = http
        self._session = session
        self._why_remote = why_remote

    def check(self) -> None:
        session = self._session
        self.check_open()
        if session is not None:
            session.check()

    def check_open(self) -> None:
        """Unlike `check`, this passes after the broker has gone."""
        self.origin.check()
        if self.closed:
            raise ClosedError(f"The connection to {self.url} is closed. Call boltmem.connect() again.")

    @property
    def http_to_any_run(self) -> Http:
        """Unlike `http`, this also serves a broker that has restarted."""
        self.check_open()
        return self._http

    @property
    def http(self) -> Http:
        self.check()
        return self._http

    @property
    def session(self) -> Session:
        session = self._session
        self.check()
        if session is None:
            raise NotLocalError(
                f"The broker at {self.url} is reached over HTTP only, since {self._why_remote}. "
                "Use read() and write(), or pass copy=True."
            )
        return session

    def ask_of_transfer(self, op: str, body: Json | bytes) -> Json | None:
        """Over the socket. None means that it must be asked over HTTP."""
        return self.session.transfers.ask(op, body) if self.local else None

    def await_releases(self) -> None:
        """So that the next HTTP call counts what this process has let go of as free."""
        if self.local:
            self.session.settle()

    def add_holder(self, region: Closeable) -> None:
        """Closing this closes the region, if it still exists."""
        self._holders.add(weakref.ref(region, self._holders.discard))

    def await_region(
        self, ref: str, signal: int | None, sealed: bool, timeout: float, node: str | None, *, checksum: bool = False
    ) -> Json:
        path = path_of("regions", ref)
        end = time.monotonic() + checked_seconds("timeout", timeout)
        conditions = {
            "signal": signal,
            "sealed": "true" if sealed else None,
            "checksum": "true" if checksum else None,
            "node": node,
        }
        while True:
            try:
                return self.http.json("GET", path, None, waitMs=poll_ms(end - time.monotonic()) or None, **conditions)
            except (RegionNotFoundError, ConditionNotMetError) as unmet:
                # A missing id never appears, so the broker does not wait for one.
                if time.monotonic() >= end or (isinstance(unmet, RegionNotFoundError) and ref.startswith("r_")):
                    raise

    def close(self) -> None:
        self.closed = True
        session, self._session = self._session, None
        for reference in self._holders.copy():
            if (region := reference()) is not None:
                region.close()
        self._http.close()
        if session is not None and self.origin.is_here:
            session.leave()
