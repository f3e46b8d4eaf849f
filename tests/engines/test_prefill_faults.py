"""Whatever a prefill server does, it costs the decoder only time."""

import contextlib
import json
import re
import socket
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from brokers import BrokerProcess, eventually, free_port
from cache_models import CHUNK, text
from serving import OURS, Server, clear_cache
from support import delete_regions, stopped

PAUSING = Path(__file__).with_name("pausing_prefill.py")


class Rig:
    """A decoder, and a port on which prefill servers come and go."""

    def __init__(self, stack, studios, folder_of, cold, folder):
        self.studios, self._stack, self._folder_of, self._cold = studios, stack, folder_of, cold
        self._port, self._pause = free_port(), folder / "pause"
        self.start_box()
        options = "--model", folder_of("llama"), "--prefill-url", self.box.url, "--prefill-min-tokens", 2 * CHUNK
        self.decoder = stack.enter_context(Server(OURS, studios[1], *options))
        self.pool = stack.enter_context(ThreadPoolExecutor())
        self.box.ready()
        self.decoder.ask(text(2 * CHUNK))  # This waits for the check, whose jobs a test would count as its own.

    def start_box(self, model="llama", broker=None):
        options = PAUSING, "--model", self._folder_of(model), "--max-jobs", 2, "--max-tokens", 5 * CHUNK
        box = Server(sys.executable, broker or self.studios[0], *options, port=self._port, PAUSE=str(self._pause))
        self.box = self._stack.enter_context(box)

    def kill_box(self):
        self.box.process.kill()
        self.box.process.wait(60)

    def reload(self):
        """A model that is loaded anew knows of no failures, so no test waits for the last one's to be forgotten."""
        self.box.ready()
        self.decoder.ask("Load another.", self._folder_of("sliding"))
        self.decoder.ask(text(2 * CHUNK), self._folder_of("sliding"))  # This waits for the check.
        self._log_start = len(self.decoder.log())
        self.decoder.ask("Load it.")
        self.decoder.ask(text(2 * CHUNK))

    @contextlib.contextmanager
    def paused_at(self, tokens):
        self._pause.write_text(str(tokens))
        try:
            yield
        finally:
            self._pause.unlink()

    def begin(self, chunks=4):
        """Gives the answer to come and the right one, once two chunks have reached the decoder's node."""
        prompt, before = text(chunks * CHUNK + 9), self.studios[1].get("/cache")["hits"]["peer"]
        expected, answer = self._cold.ask(prompt, self._folder_of("llama")), self.pool.submit(self.decoder.ask, prompt)
        eventually(lambda: self.studios[1].get("/cache")["hits"]["peer"] >= before + 2, "two chunks to travel")
        return answer, expected

    def check(self, cached, chunks=3):
        prompt = text(chunks * CHUNK + 9)
        assert self.decoder.ask(prompt) == self._cold.ask(prompt, self._folder_of("llama")).resumed_at(cached)

    def said(self):
        return re.findall(r"not on \S+ (.*)", self.decoder.log()[self._log_start :])

    @contextlib.contextmanager
    def counting(self, reason, count):
        before = self.decoder.metric("remote_prefill_fallbacks_total", reason=reason)
        yield
        assert self.decoder.metric("remote_prefill_fallbacks_total", reason=reason) == before + count


@pytest.fixture(scope="module")
def shared_rig(_studios, folder_of, cold, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Rig(stack, _studios, folder_of, cold, tmp_path_factory.mktemp("box"))
    for studio in _studios:
        delete_regions(studio)
        clear_cache(studio)


@pytest.fixture
def rig(shared_rig):
    if shared_rig.box.process.poll() is not None:
        shared_rig.start_box()
    shared_rig.reload()
    return shared_rig


def test_chunks_travel_and_other_streams_go_on_while_it_computes(rig):
    with rig.paused_at(2 * CHUNK):
        answer, expected = rig.begin()
        rig.check(cached=0, chunks=1)
        assert rig.box.metric("prefill_waiting_tokens") == 2 * CHUNK
        assert not answer.done()
    assert answer.result() == expected.resumed_at(4 * CHUNK)
    assert rig.said() == []


def test_the_decoder_computes_what_lies_past_the_servers_limit(rig):
    rig.check(cached=5 * CHUNK, chunks=6)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_cancels_its_prefill(rig, stream):
    computed, cancelled = (
        rig.box.metric("prefill_tokens_total"),
        rig.box.metric("prefill_jobs_total", outcome="cancelled"),
    )
    body = json.dumps({"prompt": text(5 * CHUNK), "stream": stream}).encode()
    with rig.paused_at(2 * CHUNK):
        with socket.create_connection(("127.0.0.1", rig.decoder.port), timeout=60) as client:
            client.sendall(b"POST /v1/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
            eventually(lambda: rig.box.metric("prefill_waiting_tokens") == 2 * CHUNK, "half of the prefill")
        eventually(lambda: rig.box.metric("prefill_waiting_tokens") == 0, "the job to be given up")
    eventually(lambda: rig.box.metric("prefill_jobs_total", outcome="cancelled") == cancelled + 1, "the job to end")
    assert rig.box.metric("prefill_tokens_total") - computed == 3 * CHUNK  # It finishes the step that it is in.
    rig.check(cached=3 * CHUNK)
    assert rig.said() == []
    assert "Traceback" not in rig.decoder.log()


def test_a_check_that_outlives_its_model_blames_no_server(rig, folder_of):
    done = rig.box.metric("prefill_jobs_total", outcome="done")
    rig.decoder.ask("Load another.", folder_of("sliding"))
    with rig.paused_at(CHUNK):
        computed = rig.box.metric("prefill_tokens_total")
        rig.decoder.ask("Load it.")
        eventually(lambda: rig.box.metric("prefill_tokens_total") > computed, "the probe to be computed")
        rig.decoder.ask("Load another.", folder_of("sliding"))
    eventually(lambda: rig.box.metric("prefill_jobs_total", outcome="done") > done, "the probe to end")
    rig.reload()
    assert "load another model" not in rig.decoder.log()


def test_a_full_queue_sends_a_prompt_back(rig):
    with rig.paused_at(2 * CHUNK):
        answer, expected = rig.begin()
        second = rig.pool.submit(rig.decoder.ask, text(3 * CHUNK + 1))
        eventually(lambda: rig.box.metric("prefill_waiting_tokens") == 5 * CHUNK, "the second job to wait")
        with rig.counting("busy", 1):
            rig.check(cached=0)
    assert answer.result() == expected.resumed_at(4 * CHUNK)
    assert second.result().cached == 3 * CHUNK
    assert rig.said() == ["Its queue is full, at 2."]


@pytest.mark.parametrize(("is_frozen", "why"), [(False, "slower than expected"), (True, "silent for 5 s")])
def test_a_slow_server_is_given_up_and_its_chunks_are_kept(rig, is_frozen, why):
    with rig.paused_at(2 * CHUNK), rig.counting("slow", 2):
        answer, expected = rig.begin()
        with stopped(rig.box) if is_frozen else contextlib.nullcontext():
            assert answer.result() == expected.resumed_at(2 * CHUNK)
            rig.check(cached=0)
    assert [why in line for line in rig.said()] == [True]


def test_a_server_that_is_killed_halfway_and_comes_back(rig):
    with rig.paused_at(2 * CHUNK), rig.counting("down", 2):
        answer, expected = rig.begin()
        rig.kill_box()
        assert answer.result() == expected.resumed_at(2 * CHUNK)
        rig.check(cached=0)
    rig.start_box()
    eventually(lambda: rig.box.ready() and rig.decoder.ask(text(2 * CHUNK + 1)).cached, "the decoder to use it again")
    assert rig.said() == ["It cannot be reached: the connection closed halfway."]


def test_a_server_that_is_down_and_comes_back_with_another_model(rig):
    prompt = text(3 * CHUNK + 9)
    first = rig.decoder.ask(prompt)
    rig.kill_box()
    with rig.counting("down", 1):
        rig.check(cached=0)
    assert rig.decoder.ask(prompt).tokens == first.tokens
    rig.start_box("qwen3")
    rig.box.ready()
    eventually(lambda: rig.decoder.ask(text(2 * CHUNK + 1)).cached == 0 and len(rig.said()) == 2, "another try")
    with rig.counting("refused", 1):
        rig.check(cached=0)
    assert ["refused" in line or "architecture is qwen3" in line for line in rig.said()] == [True, True]
    rig.kill_box()


def test_a_server_whose_broker_is_no_peer(shared_rig):
    shared_rig.kill_box()
    with BrokerProcess("stranger", {"boltmem.capacity": "256MB", "boltmem.rdma.enabled": "false"}) as stranger:
        shared_rig.start_box(broker=stranger)
        shared_rig.reload()
        with shared_rig.counting("undelivered", 1):
            shared_rig.check(cached=0)
        assert ["brokers must be peers" in line for line in shared_rig.said()] == [True]
    with pytest.raises(urllib.error.HTTPError, match="503"):
        urllib.request.urlopen(f"{shared_rig.box.url}/health", timeout=60)
    shared_rig.kill_box()
