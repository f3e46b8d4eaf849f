"""Real engines with a real model: their servers, and timed requests to them."""

from __future__ import annotations

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from brokers import REPOSITORY, BrokerProcess, eventually, free_port
from harness.rows import MissingPeerError

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTLE_SECONDS = 0.5
"""mlx-lm computes one token ahead, which would otherwise fall into the next contender's time."""
WORDS = ("red", "green", "stone", "water", "house", "under", "over", "small", "large", "day", "night", "key")
"""Each is one token."""
AS_FLOAT32 = """
import pathlib, re, shutil, sys, huggingface_hub as hub, mlx.core as mx
model, folder = sys.argv[1], pathlib.Path(sys.argv[2])
for name in hub.list_repo_files(model):
    if re.fullmatch(r"[^/]+[.](json|txt)", name):
        shutil.copyfile(hub.hf_hub_download(model, name), folder / name)
weights = mx.load(hub.hf_hub_download(model, "model.safetensors"), format="safetensors")
weights = {name: array.astype(mx.float32) for name, array in weights.items()}
mx.save_safetensors(str(folder / "model.safetensors"), weights)
(folder / "config.json").write_text((folder / "config.json").read_text().replace("bfloat16", "float32"))
"""


class Reply(NamedTuple):
    text: str
    cached: int
    first_token: float
    each_later_token: float


def fast_blas() -> dict[str, str]:
    """MLX for Linux brings a reference BLAS, with which one long prefill takes a quarter of an hour."""
    if sys.platform != "linux":
        return {}
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "boltmem-bench-peers/openblas")
    if not (library := prefix / "lib/libopenblas.so.0").exists():
        if not shutil.which("micromamba"):
            raise MissingPeerError("It needs micromamba, to install OpenBLAS.")
        command = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge", "libopenblas"]
        subprocess.run(command, stdout=sys.stderr, check=True, timeout=1200)
    return {"LD_PRELOAD": str(library), "OPENBLAS_NUM_THREADS": "1", "MLX_DISABLE_COMPILE": "1"}


@contextlib.contextmanager
def real_model() -> Iterator[tuple[Path, str]]:
    """The folder of the engines' programs, and that of the model. On the CPU, MLX uses the BLAS only for float32."""
    python = Path(subprocess.check_output([REPOSITORY / "tools/python-for-engines"], text=True).strip())
    with tempfile.TemporaryDirectory(prefix="model-", dir=REPOSITORY / "target") as folder:
        subprocess.run([python, "-c", AS_FLOAT32, MODEL, folder], check=True, timeout=1200)
        yield python.parent, folder


@contextlib.contextmanager
def serving(program: Path, broker: BrokerProcess, *arguments: object) -> Iterator[int]:
    """Gives the port. Each server computes on one core."""
    port, is_mlx = free_port(), "mlx" in program.name
    command = [str(program), *map(str, arguments), "--host", "127.0.0.1", "--port", str(port)]
    one_core = fast_blas() if is_mlx else {"OMP_NUM_THREADS": "1"}
    environment = {**os.environ, **one_core, "PYTHONPATH": "", "BOLTMEM_URL": broker.url}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):

        def answers() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"{program.name} has ended.")
            with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=60):
                return True
            return False

        try:
            eventually(answers, f"{program.name} to start", 300)
            if is_mlx:
                ask(port, "Hello", 2)
            yield port
        except RuntimeError:
            log.seek(0)
            print(f"The end of what {program.name} printed:\n{log.read()[-4000:]}", file=sys.stderr)
            raise
        finally:
            process.kill()


def ask(port: int, prompt: str, tokens: int) -> Reply:
    request = {"prompt": prompt, "max_tokens": tokens, "stream": True, "stream_options": {"include_usage": True}}
    url, start = f"http://127.0.0.1:{port}/v1/completions", time.perf_counter()
    with urllib.request.urlopen(url, json.dumps(request).encode(), timeout=1800) as response:
        *pieces, (_, totals) = [
            (time.perf_counter(), json.loads(line.removeprefix(b"data:")))
            for line in response
            if line.startswith(b"data: {")
        ]
    time.sleep(SETTLE_SECONDS)
    first, last, usage = pieces[0][0], pieces[-1][0], totals["usage"]
    return Reply(
        "".join(piece["choices"][0]["text"] for _, piece in pieces),
        usage["prompt_tokens_details"]["cached_tokens"],
        first - start,
        (last - first) / max(1, usage["completion_tokens"] - 1),
    )


def words(count: int) -> str:
    return "".join(f" {word}" for word in random.choices(WORDS, k=count))


def clear_cache(broker: BrokerProcess) -> None:
    urllib.request.urlopen(urllib.request.Request(f"{broker.url}/cache", method="DELETE"), timeout=60).close()
