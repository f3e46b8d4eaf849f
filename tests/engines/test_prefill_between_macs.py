"""One boltmem-mlx-server prefills for another, over TLS, and the answers are those of a single server."""

import json
import secrets
import ssl
import urllib.error
import urllib.request

import pytest

from brokers import eventually
from cache_models import CHUNK, text
from forwarder import forwarding
from serving import OURS, Server, clear_cache
from support import delete_regions

LONG = "--prefill-min-tokens", 2 * CHUNK


@pytest.fixture(scope="module")
def token(tmp_path_factory):
    path = tmp_path_factory.mktemp("secret") / "token"
    path.write_text(secrets.token_hex(32))
    return path


@pytest.fixture(scope="module")
def trio(_studios, token, folder_of):
    """A request names its model, so these serve every test."""
    options = "--model", folder_of("plain"), "--prefill-token-file", token
    heard = bytearray()
    with (
        Server(OURS, _studios[0], *options) as fast,
        forwarding(fast.ready().port, heard.extend) as port,
        Server(OURS, _studios[1], *options, "--prefill-url", f"https://127.0.0.1:{port}", *LONG) as decoder,
    ):
        eventually(lambda: "Its results are exact" in decoder.ready().log(), "the probe at the start")
        yield fast, heard, decoder
    for studio in _studios:
        delete_regions(studio)
        clear_cache(studio)


def switch(trio, model):
    for server in trio[::2]:
        server.ask("Load it.", model)


@pytest.mark.parametrize("way", [{}, {"seed": 1}], ids=["batched", "seeded"])
@pytest.mark.parametrize("kind", ["plain", "sliding", "recurrent", "hybrid"])
def test_the_answer_is_that_of_one_server(trio, cold, folder_of, kind, way):
    _, _, decoder = trio
    options = {"model": folder_of(kind), "cache_salt": f"{kind} {way}", **way}
    switch(trio, folder_of(kind))
    system = {"role": "system", "content": text(CHUNK + 20)}
    chat = [system, {"role": "user", "content": text(2 * CHUNK)}]
    received = decoder.metric("remote_prefill_tokens_total")
    assert decoder.ask(chat, **options) == cold.ask(chat, **options).resumed_at(3 * CHUNK)
    assert decoder.metric("remote_prefill_tokens_total") - received == 3 * CHUNK
    # The server has also stopped for a snapshot within the system prompt.
    other = [system, {"role": "user", "content": "Why?"}]
    answer = decoder.ask(other, **options)
    assert answer.cached >= CHUNK
    assert answer == cold.ask(other, **options).resumed_at(answer.cached)
    assert decoder.metric("remote_prefill_fallbacks_total") == 0


def test_only_the_uncached_part_of_a_long_prompt_is_computed_there(trio, cold, folder_of):
    fast, heard, decoder = trio
    switch(trio, "default_model")
    start = text(2 * CHUNK - 1)
    assert decoder.ask(start).cached == 0
    decoder.ask(text(2 * CHUNK))  # By now, this model's probe is over too.
    computed = fast.metric("prefill_tokens_total", source="computed")
    prompt = start + text(3 * CHUNK)
    assert decoder.ask(prompt) == cold.ask(prompt, folder_of("plain")).resumed_at(4 * CHUNK)
    assert fast.metric("prefill_tokens_total", source="computed") - computed == 3 * CHUNK
    assert len(heard) > 4 * CHUNK
    assert b"tokens" not in heard


def test_a_stream_gets_keepalives_and_one_set_of_headers(trio, cold, folder_of):
    _, _, decoder = trio
    switch(trio, "default_model")
    prompt = text(3 * CHUNK)
    request = json.dumps({"prompt": prompt, "stream": True, "max_tokens": 3}).encode()
    with urllib.request.urlopen(f"{decoder.url}/v1/completions", request, timeout=60) as stream:
        assert stream.headers["Content-Type"] == "text/event-stream"
        lines = stream.read().decode().split("\n\n")
    assert lines[0] == f": keepalive 0/{3 * CHUNK}"
    assert all(line.startswith((": keepalive", "data: ")) for line in lines[:-1])
    prompt = text(3 * CHUNK)
    assert decoder.chat(prompt, stream=True) == cold.chat(prompt, folder_of("plain"))


def test_a_server_with_a_token_takes_no_prompt_without_it(trio):
    fast, _, _ = trio
    job = json.dumps({"tokens": [], "salt": "", "stops": [], "identity": {}}).encode()
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{fast.url}/v1/prefill/quote", job, timeout=60)
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    with pytest.raises(OSError, match=r"certificate required|reset|EOF|Broken pipe"):
        urllib.request.urlopen(f"https://127.0.0.1:{fast.port}/v1/prefill/quote", job, timeout=60, context=anonymous)
    eventually(lambda: "did not return a certificate" in fast.log(), "the server to refuse the handshake")


@pytest.mark.parametrize("form", ["quantized", "draft"])
def test_the_answer_is_that_of_one_server_with(trio, folder_of, form):
    options = ["--kv-bits", 8, "--quantized-kv-start", 300] if form == "quantized" else ["--draft-model", "plain"]
    options = ["--model", folder_of("plain"), *(folder_of(each) if each == "plain" else each for each in options)]
    with (
        Server(OURS, trio[0].broker, *options, "--prefill-step-size", CHUNK) as fast,
        Server(OURS, trio[2].broker, *options, "--prefill-url", fast.ready().url, *LONG) as decoder,
    ):
        prompt = text(3 * CHUNK + 9)
        assert decoder.ask(prompt) == fast.ask(prompt, cache_salt="alone").resumed_at(3 * CHUNK)
