"""Where a prompt goes, and what each end refuses. Both ends run in this process, so that the rates can be set."""

import contextlib
import functools
import json
import random
import subprocess
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

import boltmem
from boltmem.engines import mlx_lm, transformers
from boltmem.engines._mlx_cache.prefill_engine import MlxEngine
from boltmem.engines._mlx_cache.prompts import Prompt
from boltmem.engines._mlx_cache.remote_prefill import RemotePrefill, Settings
from boltmem.engines._mlx_cache.shared import SharedStates
from boltmem.engines._prefill import tls
from boltmem.engines._prefill.client import Client
from boltmem.engines._prefill.metrics import Metrics
from boltmem.engines._prefill.protocol import Job, PrefillError
from boltmem.engines._prefill.routes import Listener, Routes
from boltmem.engines._prefill.service import Service
from boltmem.engines._prefill.transformers_engine import TransformersEngine
from brokers import eventually
from cache_models import CHUNK
from serving import OURS, PREFILL, environment

metrics = functools.cache(Metrics)
TOKEN = "0123456789abcdef" * 2


def tokens(count):
    return random.choices(range(256), k=count)


def engine_for(broker, folder):
    model, tokenizer, weights = transformers.load_with_weights(folder, broker)
    return TransformersEngine(broker, model, tokenizer, weights.fingerprint, torch.device("cpu"))


@contextlib.contextmanager
def listening(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Box:
    """A prefill server that notes its jobs, and holds each until it is opened."""

    def __init__(self, stack, engine, context=None):
        self.description, self._engine = engine.description, engine
        self.jobs, self.open = [], threading.Event()
        self.open.set()
        service = Service(lambda: self, metrics())
        self.url = stack.enter_context(listening(Listener(("127.0.0.1", 0), Routes, service, context)))

    def prefill(self, job):
        self.jobs.append(job.tokens)
        assert self.open.wait(60)
        yield from self._engine.prefill(job)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def engine(broker, folder_of):
    return engine_for(broker, folder_of("llama"))


@pytest.fixture
def pair_with(stack, peer, folder_of):
    """Gives a function that says how much of a prompt came from elsewhere. Times are in seconds for each token."""
    generation_thread = stack.enter_context(ThreadPoolExecutor(1))

    def call(function):
        return generation_thread.submit(function).result(60)

    def make(boxes, here, there):
        model, tokenizer = call(lambda: mlx_lm.load(folder_of("llama"), peer))
        local = call(lambda: MlxEngine("llama", SharedStates(model), tokenizer, call, 2048))
        settings = Settings([Client(box.url, None) for box in boxes], None, False)
        remote = call(lambda: RemotePrefill(local, settings, metrics()))
        for pairing in remote._pairings:
            pairing.quote([], b"")
            pairing.rate.seconds_for = lambda count: count * there
        remote.local.seconds_for = lambda count: count * here

        def extend(prompt):
            remote.extend(looked_up := Prompt(local.shared, prompt, b""), 0, lambda done: None)
            return looked_up.found.length

        return extend

    return make


@pytest.mark.parametrize(("there", "shortest"), [(0.001, 1), (0.06, 2), (0.082, 5), (0.1, None)])
def test_the_rates_say_which_prompts_are_long(stack, engine, pair_with, there, shortest):
    extend = pair_with([Box(stack, engine)], here=0.1, there=there)
    expected = [chunks * CHUNK if shortest and chunks >= shortest else 0 for chunks in range(7)]
    assert [extend(tokens(chunks * CHUNK + 9)) for chunks in range(7)] == expected


def test_a_prompt_goes_to_a_free_server_and_then_to_the_one_with_its_prefix(
    stack, engine, broker, folder_of, pair_with
):
    first, second = Box(stack, engine), Box(stack, engine_for(broker, folder_of("llama")))
    extend, pool = pair_with([first, second], here=0.1, there=0.001), stack.enter_context(ThreadPoolExecutor())
    a, b = tokens(2 * CHUNK), tokens(2 * CHUNK)
    first.open.clear()
    held = pool.submit(extend, [*a, 0])
    eventually(lambda: a in first.jobs, "the first job")
    assert extend([*b, 0]) == 2 * CHUNK
    first.open.set()
    assert held.result() == 2 * CHUNK
    for box, prefix in ((second, b), (first, a)):
        assert box.jobs[-1] == prefix
        assert extend([*(longer := prefix + tokens(CHUNK)), 0]) == 3 * CHUNK
        assert box.jobs[-1] == longer


def test_a_prompt_does_not_join_a_queue_that_is_longer_than_its_time_here(stack, engine, pair_with):
    box = Box(stack, engine)
    extend, pool = pair_with([box], here=0.1, there=0.03), stack.enter_context(ThreadPoolExecutor())
    box.open.clear()
    held = pool.submit(extend, [*(long := tokens(6 * CHUNK)), 0])
    eventually(lambda: long in box.jobs, "the first job")
    assert extend(tokens(2 * CHUNK + 1)) == 0
    box.open.set()
    assert held.result() == 6 * CHUNK
    assert extend(tokens(2 * CHUNK + 1)) == 2 * CHUNK


def test_entries_of_a_server_that_has_gone_are_still_used(engine, pair_with):
    prompt = tokens(2 * CHUNK + 1)
    with contextlib.ExitStack() as lifetime:
        extend = pair_with([Box(lifetime, engine)], here=0.1, there=0.001)
        assert extend(prompt) == 2 * CHUNK
    assert extend(prompt + tokens(CHUNK)) == 2 * CHUNK


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"tokens": [1] * 9}, "whole chunks"),
        ({"tokens": [-1] * CHUNK}, "token ids"),
        ({"tokens": [1.5] * CHUNK}, "token ids"),
        ({"tokens": "text"}, "token ids"),
        ({"tokens": [260] * CHUNK}, "outside the vocabulary of 260"),
        ({"tokens": []}, "from 256 to 2048"),
        ({"tokens": [1] * 9 * CHUNK}, "from 256 to 2048"),
        ({"stops": [100]}, "stops must be"),
        ({"salt": "zz"}, "salt in hex"),
        ({"identity": {}}, "another identity"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(stack, engine, change, why):
    box = Box(stack, engine)
    job = {"tokens": [1] * CHUNK, "salt": "", "stops": [], "identity": box.description.identity} | change
    with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
        urllib.request.urlopen(f"{box.url}/v1/prefill", json.dumps(job).encode(), timeout=60)
    assert why in json.load(refusal.value)["detail"]
    assert box.jobs == []


def test_a_failed_job_says_why_and_the_next_one_runs(stack, engine, monkeypatch):
    client = Client(Box(stack, engine).url, None)
    job = Job(tokens(CHUNK), b"", [], engine.description.identity)
    with monkeypatch.context() as patch:
        patch.setattr(torch, "stack", lambda arrays: torch.empty(1 << 60))
        with pytest.raises(PrefillError, match=r"Its prefill failed: .*allocate"):
            list(client.prefill(job))
    assert list(client.prefill(job))[-1] == CHUNK


def test_another_kind_of_server_is_named_as_such():
    server = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
    with listening(server) as url, pytest.raises(PrefillError, match="does not answer as boltmem-prefill"):
        Client(url, None).quote(Job([], b"", [], {}))


@pytest.mark.parametrize(
    ("here", "there", "why"),
    [
        (f"\ufeff {TOKEN} \r\n\r\n", TOKEN, None),
        (TOKEN + "0", TOKEN, "Its token is not the one"),
        (TOKEN, None, "It has no token"),
        (None, TOKEN, "only over TLS"),
    ],
)
def test_both_ends_need_the_same_token(stack, engine, tmp_path, here, there, why):
    def contexts(token):
        (tmp_path / "token").write_bytes((token or "").encode())
        return tls.from_token_file(tmp_path / "token") if token else tls.Contexts(None, None)

    client = Client(Box(stack, engine, contexts(there).server).url, contexts(here).client)
    with pytest.raises(PrefillError, match=why) if why else contextlib.nullcontext():
        assert client.quote(Job([], b"", [], {})).model == engine.description


@pytest.mark.parametrize(
    "content",
    [b"", b"short", f"{TOKEN}\n{TOKEN}".encode(), TOKEN.encode("utf-16"), TOKEN.encode("utf-16-le"), b"a" * 5000],
)
def test_a_file_that_holds_no_token_is_refused(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    with pytest.raises(boltmem.InvalidRequestError, match="token file"):
        tls.from_token_file(tmp_path / "token")


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("http://192.0.2.1:7472", "needs --prefill-token-file"),
        ("box:7472", "needs --prefill-token-file"),
        ("https://127.0.0.1:7472", "needs --prefill-token-file"),
        *((url, "must have the form") for url in ("", "http://localhost", "ftp://localhost:1", "localhost:x", "[::1")),
    ],
)
def test_a_url_is_refused_before_any_connection(url, why):
    with pytest.raises(boltmem.InvalidRequestError, match=why):
        Client(url, None)


@pytest.mark.parametrize(
    ("program", "model", "arguments", "why"),
    [
        (PREFILL, "llama", ["--host", "0.0.0.0"], "needs --prefill-token-file"),
        (PREFILL, "llama", ["--device", "cuda:9"], "PyTorch finds no device cuda:9"),
        (PREFILL, "gemma", ["--device", "cpu"], "architecture is gemma3_text"),
        (OURS, "llama", ["--prefill-min-tokens", "5"], "need --prefill-url"),
    ],
    ids=["host", "device", "architecture", "no-url"],
)
def test_a_server_that_cannot_work_says_why_and_exits(studios, folder_of, program, model, arguments, why):
    command = [program, "--model", folder_of(model), *arguments]
    ended = subprocess.run(
        command, env=environment(studios[0]), capture_output=True, text=True, timeout=300, check=False
    )
    assert ended.returncode in (1, 2)
    assert why in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr
