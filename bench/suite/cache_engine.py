"""The prefix cache in mlx-lm's server, with a real model: a peer's prompt, and prompts that never repeat."""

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

import boltmem
from brokers import REPOSITORY, BrokerProcess, eventually, free_port, peer_of
from harness.rig import GIB, NO_RDMA, check_equal, fill_distinct, seconds
from harness.rows import MissingPeerError, Row, Target, WrongBytesError

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = {**NO_RDMA, "boltmem.capacity": 4 * GIB}
PREFIX_TOKENS, QUESTION_TOKENS = 4096, 16
NEW_PROMPT_TOKENS, REPLY_TOKENS = 500, 32
"""So the prefill completes one chunk, and the reply another."""
ROUNDS = 5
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
def serving(program: Path, broker: BrokerProcess, *arguments: object) -> Iterator[str]:
    port = free_port()
    command = [str(program), *map(str, arguments), "--host", "127.0.0.1", "--port", str(port), "--log-level", "ERROR"]
    environment = {**os.environ, **fast_blas(), "PYTHONPATH": "", "BOLTMEM_URL": broker.url}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):

        def answers() -> bool:
            if process.poll() is not None:
                log.seek(0)
                raise RuntimeError(log.read())
            with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=60):
                return True
            return False

        try:
            eventually(answers, f"{program.name} to start", 300)
            url = f"http://127.0.0.1:{port}/v1/completions"
            ask(url, "Hello", 2)
            yield url
        finally:
            process.kill()


def ask(url: str, prompt: str, tokens: int) -> Reply:
    request = {"prompt": prompt, "max_tokens": tokens, "stream": True, "stream_options": {"include_usage": True}}
    start = time.perf_counter()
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


def check_alike(ours: Reply, theirs: Reply, cached: range) -> None:
    if ours.text != theirs.text:
        raise WrongBytesError(f"The server said {ours.text!r}, and mlx_lm.server {theirs.text!r}.")
    if ours.cached not in cached or theirs.cached not in cached:
        raise RuntimeError(f"The servers had {ours.cached} and {theirs.cached} tokens cached, and not {cached.start}.")


def resuming(first: BrokerProcess, second: BrokerProcess, seen: str, fresh: str, theirs: str) -> Iterator[Row]:
    """`fresh` is on the second node, and has no cache of its own."""
    prefix = words(PREFIX_TOKENS)
    prompt = prefix + words(QUESTION_TOKENS)
    cold = ask(theirs, prompt, 1)
    check_alike(ask(seen, prompt, 1), cold, range(16))
    size = first.get("/cache")["bytes"]
    ours, own, transfers = [], [], []
    with boltmem.connect(first.url) as sender, boltmem.connect(second.url) as receiver:
        source, destination = sender.create(size), receiver.create(size)
        fill_distinct(source.numpy())
        for _ in range(1 + ROUNDS):
            urllib.request.urlopen(urllib.request.Request(f"{second.url}/cache", method="DELETE"), timeout=60).close()
            prompt = prefix + words(QUESTION_TOKENS)
            ours.append(ask(fresh, prompt, 1))
            own.append(ask(theirs, prompt, 1))
            check_alike(ours[-1], own[-1], range(PREFIX_TOKENS, PREFIX_TOKENS + QUESTION_TOKENS))
            transfers.append(seconds(lambda: sender.push(source, second.node, destination).wait()))
        check_equal(destination.numpy(), source.numpy(), "The plain transfer")
    work, times = f"First token after {PREFIX_TOKENS:,} that a peer has seen", [each.first_token for each in ours[1:]]
    yield Row(work, "s", times, "mlx_lm.server, once", [cold.first_token], Target("at most", 0.1))
    floor = [hit.first_token + transfer for hit, transfer in zip(own[1:], transfers[1:], strict=True)]
    yield Row(work, "s", times, f"Its own hit, and moving {size / 1e6:.0f} MB", floor, Target("at most", 1.25))


def never_repeating(ours: str, theirs: str) -> Iterator[Row]:
    prompts = [words(NEW_PROMPT_TOKENS) for _ in range(ROUNDS)]
    replies: dict[str, list[Reply]] = {ours: [], theirs: []}
    for turn, prompt in enumerate(prompts):
        for url in (ours, theirs) if turn % 2 else (theirs, ours):
            replies[url].append(ask(url, prompt, REPLY_TOKENS))
        check_alike(replies[ours][-1], replies[theirs][-1], range(16))
    for work, field in (
        (f"Prefill of {NEW_PROMPT_TOKENS} tokens that never repeat", "first_token"),
        ("Each token of the reply to them", "each_later_token"),
    ):
        our_times, their_times = ([getattr(reply, field) for reply in replies[url]] for url in (ours, theirs))
        # At least 0.97 of its rate.
        yield Row(work, "s", our_times, "mlx_lm.server", their_times, Target("at most", 1.03))


def measure() -> list[Row]:
    python = Path(subprocess.check_output([REPOSITORY / "tools/python-for-engines"], text=True).strip())
    our_program, their_program = python.with_name("boltmem-mlx-server"), python.with_name("mlx_lm.server")
    with (
        tempfile.TemporaryDirectory(prefix="model-", dir=REPOSITORY / "target") as folder,
        BrokerProcess("first", SETTINGS, jvm_options=()) as first,
        peer_of(first, "second", SETTINGS, jvm_options=()) as second,
    ):
        # On the CPU, MLX uses the BLAS only for float32.
        subprocess.run([python, "-c", AS_FLOAT32, MODEL, folder], check=True, timeout=1200)
        with (
            serving(their_program, first, "--model", folder) as theirs,
            serving(our_program, first, "--model", folder) as seen,
            serving(our_program, second, "--model", folder, "--prompt-cache-size", 0) as fresh,
        ):
            return [*resuming(first, second, seen, fresh, theirs), *never_repeating(seen, theirs)]
