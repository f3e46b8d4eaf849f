"""Starts mlx-lm's server and boltmem's, on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families

from brokers import eventually, free_port

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OURS, THEIRS, PREFILL = (
    Path(sys.executable).with_name(name) for name in ("boltmem-mlx-server", "mlx_lm.server", "boltmem-prefill")
)


def environment(broker, **variables):
    """That of a node with no cache of the hub's, and no way to it."""
    empty = {"HF_HOME": str(broker.folder / "no-cache"), "HF_HUB_CACHE": str(broker.folder / "no-cache/hub")}
    return {**os.environ, **empty, "HF_HUB_OFFLINE": "1", "BOLTMEM_URL": broker.url, **variables}


def ring(folder):
    """Each rank's variables."""
    hosts = folder / f"hosts-{free_port()}.json"
    hosts.write_text(json.dumps([[f"127.0.0.1:{free_port()}"] for _ in range(2)]))
    return [{"MLX_HOSTFILE": str(hosts), "MLX_RANK": str(rank)} for rank in range(2)]


def clear_cache(broker):
    urllib.request.urlopen(urllib.request.Request(f"{broker.url}/cache", method="DELETE"), timeout=60).close()


class Answer(NamedTuple):
    cached: int
    tokens: list[int]
    logprobs: list[float]

    def resumed_at(self, cached):
        """Equals the same answer with that many cached tokens. A slightly wrong state shows only in the logprobs."""
        return cached, self.tokens, pytest.approx(self.logprobs, abs=2e-4)


class Server:
    def __init__(self, program, broker, *arguments, port=None, **variables):
        self.broker = broker
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [program, *map(str, arguments), "--host", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(
            command, env=environment(broker, **variables), stdout=self._log, stderr=self._log, cwd=broker.folder
        )
        self.client = openai.OpenAI(
            base_url=f"http://127.0.0.1:{self.port}/v1", api_key="-", max_retries=0, timeout=300
        )

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        with urllib.request.urlopen(f"{self.url}/metrics", timeout=60) as page:
            samples = [
                each for family in text_string_to_metric_families(page.read().decode()) for each in family.samples
            ]
        return sum(
            each.value for each in samples if each.name == f"boltmem_{name}" and labels.items() <= each.labels.items()
        )

    def ready(self):
        eventually(self._answers, "the server to start", 300)
        return self

    def chat(self, text, model="default_model", *, stream=False, tokens=12):
        messages = [{"role": "user", "content": text}]
        reply = self.ready().client.chat.completions.create(
            model=str(model), messages=messages, temperature=0, max_tokens=tokens, stream=stream
        )
        if stream:
            return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
        return reply.choices[0].message.content

    def ask(self, prompt, model="default_model", *, tokens=6, **fields):
        """`prompt` is a text to complete, or a chat."""
        request = {"model": str(model), "temperature": 0, "max_tokens": tokens, "logprobs": True, **fields}
        path, field = ("/completions", "prompt") if isinstance(prompt, str) else ("/chat/completions", "messages")
        reply = self.ready().client.post(path, body=request | {field: prompt}, cast_to=object)
        chosen = reply["choices"][0]["logprobs"]["content"]
        cached = reply["usage"]["prompt_tokens_details"]["cached_tokens"]
        return Answer(cached, [each["id"] for each in chosen], [each["logprob"] for each in chosen])

    def _answers(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{self.port}/health", timeout=60).status == 200
        return False

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        print(self.log())  # pytest shows it if the test fails.
        self.process.kill()
        self.process.wait(60)
        self._log.close()
