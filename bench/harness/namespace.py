"""Runs a peer that listens on every address in a network namespace, where only loopback exists."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.rows import MissingPeerError

CONGESTION_CONTROL = "reno"
"""What any user may choose. The system's default may be BBR, which boltmem avoids and which would slow its peers."""
_UNSHARE = ["unshare", "--map-root-user", "--net"]
_TIMEOUT_SECONDS = 180


def check(peer: str) -> None:
    if (
        not all(map(shutil.which, ("unshare", "ip", "ss")))
        or subprocess.run([*_UNSHARE, "true"], check=False).returncode
    ):
        raise MissingPeerError(
            f"It runs {peer} in a network namespace, which takes unshare, iproute2 and the right to it."
        )


def command(script: str) -> list[str]:
    prelude = f"ip link set lo up; echo {CONGESTION_CONTROL} >/proc/sys/net/ipv4/tcp_congestion_control"
    return [*_UNSHARE, "sh", "-ec", f"{prelude}\n{script}"]


@contextlib.contextmanager
def running(module: str, *arguments: str) -> Iterator[Callable[[str], float]]:
    """Runs a module that calls `serve`, and yields a function that asks it for one figure."""
    with (
        tempfile.TemporaryDirectory() as folder,
        open(Path(folder, "log"), "w") as log,
        subprocess.Popen(
            [*command('exec "$0" -m "$@"'), sys.executable, module, *arguments],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            start_new_session=True,
        ) as process,
    ):

        def ask(request: str) -> float:
            assert process.stdin
            assert process.stdout
            # Some peers spin while idle, so between requests they are stopped, and take no core from the others.
            os.killpg(process.pid, signal.SIGCONT)
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(f"{request}\n".encode())
            if select.select([process.stdout], [], [], _TIMEOUT_SECONDS)[0] and (line := process.stdout.readline()):
                os.killpg(process.pid, signal.SIGSTOP)
                return float(line)
            raise RuntimeError(f"{request} gave no figure:\n{Path(log.name).read_text(errors='replace')[-3000:]}")

        try:
            yield ask
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def serve(prepare: Callable[[], Callable[[str], float]]) -> None:
    """In the namespace: answers each line with the figure that the prepared function gives for it."""
    # The peers may print, so the answers get a descriptor of their own.
    answers = os.dup(1)
    os.dup2(2, 1)
    try:
        figure = prepare()
        for line in sys.stdin:
            os.write(answers, f"{figure(line.strip())}\n".encode())
    except Exception:
        sys.excepthook(*sys.exc_info())
    # With its servers, also if the benchmark has died.
    os.killpg(os.getpid(), signal.SIGKILL)
