"""Starts mlx-lm's server and boltmem's, on loopback."""

import contextlib
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import openai

from brokers import eventually, free_port

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OURS, THEIRS = (Path(sys.executable).with_name(name) for name in ("boltmem-mlx-server", "mlx_lm.server"))


def environment(broker, **variables):
    """That of a node with no cache of the hub's, and no way to it."""
    empty = {"HF_HOME": str(broker.folder / "no-cache"), "HF_HUB_CACHE": str(broker.folder / "no-cache/hub")}
    return {**os.environ, **empty, "HF_HUB_OFFLINE": "1", "BOLTMEM_URL": broker.url, **variables}


class Server:
    def __init__(self, program, broker, *arguments, **variables):
        self.port = free_port()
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
