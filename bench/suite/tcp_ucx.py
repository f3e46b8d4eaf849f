"""UCX's own benchmark over loopback TCP."""

from __future__ import annotations

import os
import shutil
import subprocess

from harness import namespace
from harness.rig import GIB, MIB
from harness.rows import MissingPeerError

_TIMEOUT_SECONDS = 120
_UCX_PORT = 13337


def check_installed() -> None:
    if shutil.which("ucx_perftest") is None:
        raise MissingPeerError("It needs ucx_perftest, which tools/bench-peers installs with micromamba on Linux.")
    namespace.check("UCX")


def put(message_bytes: int) -> float:
    """`ucp_put_bw` sends one buffer over and over. Its server listens on every address, so it gets a namespace."""
    count = GIB // message_bytes
    perftest = f"timeout {_TIMEOUT_SECONDS} ucx_perftest -p {_UCX_PORT}"
    script = f"""
        {perftest} >/dev/null &
        for _ in $(seq 1000); do ss -Hltn | grep -q :{_UCX_PORT} && break; sleep 0.01; done
        {perftest} 127.0.0.1 -t ucp_put_bw -s {message_bytes} -n {count} -w {max(1, count // 16)} -f -v
        wait
    """
    printed = subprocess.run(
        namespace.command(script),
        env={**os.environ, "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"},
        stdout=subprocess.PIPE,
        text=True,
        timeout=2 * _TIMEOUT_SECONDS,
        check=True,
    ).stdout
    names, values = (line.split(",") for line in printed.splitlines()[-2:])
    return float(values[names.index("overall_bw")]) * MIB
