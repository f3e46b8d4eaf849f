"""The prefill service over HTTP, for any server that is built on `http.server`."""

from __future__ import annotations

import contextlib
import json
import logging
import socket
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .protocol import JOB_PATH, MAX_BODY_BYTES, QUOTE_PATH, Job, PrefillError
from .service import Service
from .tls import is_loopback

_SOCKET_SECONDS = 30
_TLS_HANDSHAKE = b"\x16"


class Listener(ThreadingHTTPServer):
    """Takes TLS and plain HTTP on one port, so that health checks and other clients need no token."""

    request_queue_size = 128

    def __init__(self, address: Any, handler: Any, service: Service, tls: ssl.SSLContext | None) -> None:
        self.service = service
        self.tls = tls
        super().__init__(address, handler)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            connection = self._opened(request)
        except OSError as failure:
            logging.getLogger("boltmem").info("A connection from %s did not open: %s", client_address[0], failure)
            return
        with contextlib.suppress(ConnectionError, TimeoutError, ssl.SSLError):  # The client has gone.
            super().finish_request(connection, client_address)
        self.shutdown_request(connection)

    def _opened(self, request: socket.socket) -> socket.socket:
        request.settimeout(_SOCKET_SECONDS)
        if request.recv(1, socket.MSG_PEEK) != _TLS_HANDSHAKE:
            request.settimeout(None)
            return request
        if self.tls is None:
            request.recv(1 << 16)
            request.sendall(b"HTTP/1.0 400 This server has no token\r\n\r\n")
            raise ConnectionError("it asks for TLS, and this server has no --prefill-token-file")
        return self.tls.wrap_socket(request, server_side=True)


class Routes(BaseHTTPRequestHandler):
    """Comes before a handler that has the server's other routes."""

    server: Listener
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path == "/metrics":
            send(self, 200, *self.server.service.metrics.page())
        else:
            super().do_GET()  # type: ignore[misc]

    def do_POST(self) -> None:
        if self.path not in (QUOTE_PATH, JOB_PATH):
            super().do_POST()  # type: ignore[misc]
            return
        self.connection.settimeout(_SOCKET_SECONDS)
        try:
            body = self._body()
            if not self._is_trusted():
                send_problem(
                    self, 403, "It takes prompts only over TLS, with the same --prefill-token-file at both ends."
                )
            elif self.path == QUOTE_PATH:
                quote = self.server.service.quote(Job.decode(body))
                send(self, 200, "application/json", _line(quote._asdict() | {"model": quote.model._asdict()}))
            else:
                self._stream(Job.decode(body))
        except PrefillError as failure:
            send_problem(self, 400 if failure.reason == "refused" else 503, str(failure))

    def _is_trusted(self) -> bool:
        if self.server.tls is None:
            return is_loopback(self.client_address[0])
        return isinstance(self.connection, ssl.SSLSocket)

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > len(str(MAX_BODY_BYTES)) or int(length) > MAX_BODY_BYTES:
            raise PrefillError("refused", f"A job needs a Content-Length of at most {MAX_BODY_BYTES}.")
        return self.rfile.read(int(length))

    def _stream(self, job: Job) -> None:
        """A write fails once the decoder has hung up."""
        with self.server.service.run(job) as progress:
            self.send_response(200)
            self.send_header("Content-Type", "application/x-ndjson")
            self.end_headers()
            try:
                for stored in progress:
                    self.wfile.write(_line({"stored": stored}))
            except PrefillError as failure:
                self.wfile.write(_line({"error": str(failure)}))


def send(handler: BaseHTTPRequestHandler, status: int, content_type: str, body: bytes) -> None:
    handler.send_response(status)
    handler.send_header("Content-Type", content_type)
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body)


def send_problem(handler: BaseHTTPRequestHandler, status: int, detail: str) -> None:
    problem = {"title": handler.responses[status][0], "status": status, "detail": detail}
    send(handler, status, "application/problem+json", _line(problem))


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"
