"""REST over kept-alive connections. It connects directly, whatever proxy the environment names."""

from __future__ import annotations

import contextlib
import copy
import http.client
import json
import math
import os
import select
import ssl
import time
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from .._common import fork
from .._common.json import Json, encode
from ..errors import (
    BoltmemError,
    BrokerUnreachableError,
    DeadlineError,
    InvalidRequestError,
    ProtocolError,
    ShuttingDownError,
    from_problem,
)

# Well below any server's keep-alive limit, so that a request does not cross a close on its way.
_MAX_IDLE_SECONDS = 15.0
_MAX_IDLE_CONNECTIONS = 16
_RETRY_SECONDS = 0.1
_REPEATABLE = ("/seal", "/signal", "/fail", "/renew")
JSON_HEADERS = {"Content-Type": "application/json"}


def path_of(collection: str, ref: str, action: str = "") -> str:
    if not isinstance(ref, str) or ref in ("", ".", "..") or "/" in ref:
        raise InvalidRequestError(f"{ref!r} is not an id or a name.")
    return f"/{collection}/{quote(ref, safe=':')}" + (action and f"/{action}")


class Http:
    def __init__(self, url: str, token: str | None, ca_file: str | os.PathLike[str] | None, timeout: float) -> None:
        try:
            parts = urlsplit(url)
            self._port = parts.port
        except ValueError as cause:
            raise InvalidRequestError(f"{url!r} is not a URL: {cause}.") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InvalidRequestError(f"The URL must look like http://127.0.0.1:7470, not {url!r}.")
        if parts.username or parts.query or parts.fragment:
            raise InvalidRequestError("The URL cannot have a user, a query or a fragment. Pass a token as token=.")
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidRequestError("The token has a line break or another character that HTTP cannot carry.")
        if ca_file is not None and parts.scheme != "https":
            raise InvalidRequestError(f"ca_file needs an https URL, not {url}.")
        self.url = url
        self._host = parts.hostname
        self._prefix = parts.path.rstrip("/")
        self._tls = _tls_context(ca_file) if parts.scheme == "https" else None
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.timeout = timeout
        self.awaits_restarts = False
        # pop and append are atomic, so the pool has no lock for a finalizer to run into.
        self._idle: list[tuple[http.client.HTTPConnection, float]] = []
        self._closed = False

    def __del__(self) -> None:
        if hasattr(self, "_closed"):
            self.close()

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    def with_timeout(self, timeout: float) -> Http:
        """Another way to the same broker, with connections of its own. It does not wait for a restart."""
        other = copy.copy(self)
        other.timeout, other._idle, other.awaits_restarts = timeout, [], False
        return other

    def json(self, method: str, path: str, body: Json | bytes | None = None, **query: Any) -> Json:
        """A reply with no body comes back as an empty dict."""
        content = encode(body) if isinstance(body, dict) else body
        deadline = math.inf
        while True:
            try:
                with self.exchange(method, path, query, content, JSON_HEADERS if content else {}) as response:
                    return self.read_json(response)
            except (BrokerUnreachableError, ShuttingDownError) as failure:
                deadline = min(deadline, time.monotonic() + self.timeout)
                is_repeatable = method == "GET" or (method == "POST" and path.endswith(_REPEATABLE))
                # The wait for a connection has had its time.
                is_late = isinstance(failure.__cause__, (ConnectionRefusedError, ssl.SSLCertVerificationError))
                if is_late or not is_repeatable or not self._waits_until(deadline):
                    raise

    def _waits_until(self, deadline: float) -> bool:
        """Pauses before another try, or returns False if there is to be none."""
        if not self.awaits_restarts or self._closed or time.monotonic() > deadline:
            return False
        time.sleep(_RETRY_SECONDS)
        return True

    def read_json(self, response: http.client.HTTPResponse) -> Json:
        with self.explaining():
            text = response.read()
        try:
            document = json.loads(text) if text else {}
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise self._foreign(response, text)
        return document

    @contextlib.contextmanager
    def exchange(
        self,
        method: str,
        path: str,
        query: Json,
        body: bytes | Iterable[Any] | None = None,
        headers: dict[str, str] | None = None,
        *,
        also_accept: int = 0,
        wait: float = 0,
    ) -> Iterator[http.client.HTTPResponse]:
        """Yields a successful response. Its connection is used again if the response was read to its end.

        `wait` is how many seconds the body lets the broker wait, which are added to the timeout.
        """
        parameters = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
        request = method, self._prefix + path + (parameters and "?" + parameters), body, self._headers | (headers or {})
        timeout = self.timeout + wait + (query.get("waitMs") or 0) / 1000
        connection = self._take_idle()
        response = None
        try:
            with self.explaining():
                if connection is not None:
                    try:
                        response = _send(connection, timeout, *request)
                    except ConnectionError:
                        # The server may have closed it just now. Only a GET is safe to repeat.
                        if method != "GET":
                            raise
                        connection.close()
                if response is None:
                    connection = self._connect()
                    response = _send(connection, timeout, *request)
            if response.status >= 300 and response.status != also_accept:
                problem = self.read_json(response)
                raise from_problem(problem) if "code" in problem else self._foreign(response, encode(problem))
            yield response
        finally:
            if connection is not None:
                # After a refused upload, the server may still expect the rest of the body.
                finished = response is not None and response.isclosed() and (response.status < 300 or method != "PUT")
                self._put_back(connection, finished)
            if response is not None:
                response.close()

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns the network's errors into the client's."""
        try:
            yield
        except BoltmemError:
            raise
        except TimeoutError:
            raise DeadlineError(
                f"The broker at {self.url} was silent for {self.timeout:g} s. "
                f"If it is only slow, raise connect()'s timeout."
            ) from None
        except ssl.SSLCertVerificationError as cause:
            raise BrokerUnreachableError(
                f"The certificate of {self.url} is not trusted: {cause.verify_message}. Pass its authority as ca_file=."
            ) from cause
        except (OSError, http.client.HTTPException) as cause:
            raise BrokerUnreachableError(
                f"Cannot talk to the broker at {self.url}: {cause or type(cause).__name__}. Is it running?"
            ) from cause

    def _foreign(self, response: http.client.HTTPResponse, text: bytes) -> ProtocolError:
        return ProtocolError(f"{self.url} answered {response.status} with {text[:200]!r}. Is it a boltmem broker?")

    def _connect(self) -> http.client.HTTPConnection:
        connection: http.client.HTTPConnection
        if self._tls is None:
            connection = http.client.HTTPConnection(self._host, self._port or 80, timeout=self.timeout)
        else:
            connection = http.client.HTTPSConnection(
                self._host, self._port or 443, timeout=self.timeout, context=self._tls
            )
        deadline = time.monotonic() + self.timeout
        while connection.sock is None:
            try:
                connection.connect()  # This sets TCP_NODELAY.
            except ConnectionRefusedError:
                if not self._waits_until(deadline):
                    raise
        fork.close_in_children(connection.sock)
        return connection

    def _take_idle(self) -> http.client.HTTPConnection | None:
        while True:
            try:
                connection, since = self._idle.pop()
            except IndexError:
                return None
            # An idle connection is readable only if the server has closed it.
            readable = select.poll()
            readable.register(connection.sock, select.POLLIN)
            if time.monotonic() - since < _MAX_IDLE_SECONDS and not readable.poll(0):
                return connection
            connection.close()

    def _put_back(self, connection: http.client.HTTPConnection, finished: bool) -> None:
        if finished and connection.sock and not self._closed and len(self._idle) < _MAX_IDLE_CONNECTIONS:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()


def _send(
    connection: http.client.HTTPConnection,
    timeout: float,
    method: str,
    target: str,
    body: bytes | Iterable[Any] | None,
    headers: dict[str, str],
) -> http.client.HTTPResponse:
    connection.sock.settimeout(timeout)
    # A server that refuses a long body stops reading it, and its reason may be waiting.
    with contextlib.suppress(ConnectionError):
        connection.request(method, target, body, headers)
    return connection.getresponse()


def _tls_context(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as cause:
        raise InvalidRequestError(f"Cannot read certificates from {ca_file}: {cause}.") from None
