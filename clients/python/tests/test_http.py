"""Connecting, and everything that works over HTTP alone."""

import contextlib
import http.server
import io
import json
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import numpy as np
import pytest

import boltmem
from support import MIB, TOKEN, await_release, names

CONTENT = np.random.default_rng(4).bytes(3 * MIB + 17)


@contextlib.contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def answering(reply):
    """A stand-in server that gives every request one reply. Yields its URL and the requests that it got."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append((self.command, self.path, json.loads(body or "null")))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        do_GET = do_POST = do_DELETE = answer  # noqa: N815

    with serving(Handler) as port:
        yield f"http://127.0.0.1:{port}", requests


def test_the_environment_gives_the_url_and_token_but_no_proxy(small, monkeypatch):
    monkeypatch.setenv("BOLTMEM_URL", small.url)
    with pytest.raises(boltmem.UnauthorizedError):
        boltmem.connect()
    monkeypatch.setenv("BOLTMEM_TOKEN", TOKEN)
    with answering(b"a proxy") as (proxy, requests):
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy)
        with boltmem.connect() as broker:
            assert (broker.node()["node"], broker.local) == ("small", True)
    assert requests == []


def test_connections_have_no_delay(broker):
    ((connection, _),) = broker._client.http._idle
    assert connection.sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_wrong_address_is_explained():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(boltmem.BrokerUnreachableError, match="Is it running"):
            boltmem.connect(f"http://127.0.0.1:{unused.getsockname()[1]}")
    for reply in (b"<html>", {"some": "json"}):
        with answering(reply) as (url, _), pytest.raises(boltmem.ProtocolError, match="Is it a boltmem broker"):
            boltmem.connect(url)
    for url in ("127.0.0.1:1", "http://127.0.0.1:port"):
        with pytest.raises(boltmem.InvalidRequestError, match="URL"):
            boltmem.connect(url)


def test_another_brokers_socket_is_not_used(alpha, small):
    with pytest.raises(boltmem.NotLocalError, match="another broker"):
        boltmem.connect(alpha.url, socket=small.socket)
    # Two machines with the same set-up have the same socket path.
    with answering(alpha.get("/node") | {"epoch": "elsewhere"}) as (url, _):
        assert not boltmem.connect(url).local
        with pytest.raises(boltmem.NotLocalError, match="another broker"):
            boltmem.connect(url, local=True)


def test_a_missing_socket_means_http_only(alpha, tmp_path):
    with answering(alpha.get("/node") | {"socket": str(tmp_path / "none")}) as (url, _):
        assert not boltmem.connect(url).local


def test_queue_pair_connections_are_sent_as_the_contract_has_them(alpha):
    with answering(alpha.get("/node") | {"id": "c_1"}) as (url, requests):
        broker = boltmem.connect(url, local=False)
        paired = broker.create_connection(gid="fe80::1", qp_number=17, psn=0, mtu=1024, ttl_seconds=5)
        broker.delete_connection(paired["id"])
    assert requests[1:] == [
        ("POST", "/connections", {"gid": "fe80::1", "qpNumber": 17, "psn": 0, "mtu": 1024, "ttlSeconds": 5}),
        ("DELETE", "/connections/c_1", None),
    ]


def test_https_needs_a_trusted_certificate(alpha, broker, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True, timeout=60)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class TlsFront(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                contextlib.suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", alpha.port)) as inner,
            ):
                while ready := select.select([outer, inner], [], [], 60)[0]:
                    if not (data := ready[0].recv(MIB)):
                        return
                    (inner if ready[0] is outer else outer).sendall(data)

    with serving(TlsFront) as port:
        with pytest.raises(boltmem.BrokerUnreachableError, match="ca_file"):
            boltmem.connect(f"https://127.0.0.1:{port}")
        with boltmem.connect(f"https://127.0.0.1:{port}", ca_file=certificate, local=False) as secure:
            region = secure.create(len(CONTENT))
            region.write(CONTENT)
            assert region.read() == CONTENT


@contextlib.contextmanager
def piped(content):
    reading, writing = os.pipe()

    def feed():
        with open(writing, "wb") as pipe:
            pipe.write(content)

    threading.Thread(target=feed, daemon=True).start()
    with open(reading, "rb") as pipe:
        yield pipe


@pytest.mark.parametrize(
    "source",
    [
        contextlib.nullcontext,
        lambda content: contextlib.nullcontext(np.frombuffer(content, np.uint8).reshape(1, -1)),
        lambda content: contextlib.nullcontext(iter([content[:5], b"", content[5:]])),
        io.BytesIO,
        piped,
    ],
    ids=["bytes", "array", "iterator", "file", "pipe"],
)
def test_write_streams_from(remote, source):
    region = remote.create(len(CONTENT) + 2)
    with source(CONTENT) as data:
        region.write(data, offset=1)
    assert region.read() == b"\0" + CONTENT + b"\0"


def test_reads_come_whole_in_pieces_or_into_a_buffer(remote):
    region = remote.create(len(CONTENT))
    region.write(CONTENT)
    region.write(b"", len(CONTENT))
    assert region.read(5, 10) == CONTENT[5:15]
    assert region.read(len(CONTENT)) == b""
    assert [len(chunk) for chunk in region.chunks()] == [MIB, MIB, MIB, 17]
    array = np.empty((3, 4), np.float32)
    region.read_into(array, offset=7)
    assert array.tobytes() == CONTENT[7:55]


def test_an_abandoned_download_lets_go(remote):
    region = remote.create("32MiB")
    assert len(next(region.chunks())) == MIB
    await_release(remote, region.id)
    assert region.read(0, 2) == b"\0\0"


def test_a_download_that_is_cut_short_raises(remote):
    region = remote.create("64MiB")
    chunks = region.chunks()
    next(chunks)
    region.fail("the source died")
    with pytest.raises(boltmem.BrokerUnreachableError):
        sum(map(len, chunks))


def test_views_need_copy_over_http(remote):
    region = remote.create(shape=(2, 2), dtype="int16", name="far").keep()
    region.write(np.array([1, 2, 3, 4], np.int16))
    with pytest.raises(boltmem.NotLocalError, match="copy=True"):
        region.numpy()
    assert region.numpy(copy=True).tolist() == [[1, 2], [3, 4]]
    region.delete()
    assert names(remote) == []


def test_a_refused_write_says_why_and_changes_nothing(remote):
    region = remote.create("32MiB")
    for data in (b"xx", iter([b"x", b"x"])):
        with pytest.raises(boltmem.OutOfRangeError):
            region.write(data, region.size - 1)
    for data in ("text", 7, [1, 2], np.ones((4, 4))[:, 0]):
        with pytest.raises(boltmem.InvalidRequestError):
            region.write(data)
    with pytest.raises(boltmem.InvalidRequestError, match="writable"):
        region.read_into(b"xx")
    with pytest.raises(boltmem.RegionSealedError):
        region.seal().write(b"x" * region.size)
    assert not region.numpy(copy=True).any()


def test_a_sources_own_error_is_not_blamed_on_the_broker(remote):
    def failing():
        yield b"x"
        raise PermissionError("the disk said no")

    with pytest.raises(PermissionError, match="the disk"):
        remote.create(8).write(failing())
