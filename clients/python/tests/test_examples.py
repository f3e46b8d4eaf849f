"""Runs the programs in examples/."""

import subprocess
import sys

import pytest

from brokers import REPOSITORY, eventually
from support import extra, names, worker_environment


def start(server, program, *arguments):
    command = [sys.executable, REPOSITORY / "examples/prefill_decode" / program, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=worker_environment(server), **pipes)


@pytest.mark.parametrize(
    ("prefill_prompt", "status", "verdict"),
    [("The same prompt", 0, "The logits match"), ("The sane prompt", 1, "Wrong result")],
)
def test_prefill_and_decode(alpha, broker, beta, peer, prefill_prompt, status, verdict):
    extra("mlx.core")
    with (
        start(beta, "decode.py", "--prompt", "The same prompt") as decode,
        start(alpha, "prefill.py", "beta", "--prompt", prefill_prompt) as prefill,
    ):
        try:
            sent = prefill.communicate(timeout=120)[0]
            assert prefill.returncode == 0, sent
            decoded = decode.communicate(timeout=120)[0]
        finally:
            prefill.kill()
            decode.kill()
    assert decode.returncode == status, decoded
    assert verdict in decoded
    assert decoded.startswith("Sharing" if extra("mlx.core").metal.is_available() else "Copying")
    eventually(lambda: names(broker) == names(peer) == [], "both regions to go")
