"""UCX and iperf3 over loopback TCP. Each function gives a rate in bytes a second."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Callable

from brokers import eventually, free_port
from harness.rig import GIB, MIB
from harness.rows import MissingPeerError

_TIMEOUT_SECONDS = 120
NAMESPACE = ["unshare", "--map-root-user", "--net"]
_UCX_PORT = 13337
CONGESTION_CONTROL = "reno"
"""What any user may choose. The system's default may be BBR, which boltmem avoids and which would slow its peers."""


def check_installed() -> None:
    if shutil.which("iperf3") is None:
        raise MissingPeerError("It needs iperf3: apt-get install iperf3.")
    if shutil.which("ucx_perftest") is None:
        raise MissingPeerError("It needs ucx_perftest, which tools/bench-peers installs with micromamba on Linux.")
    check_namespace("UCX")


def check_namespace(peer: str) -> None:
    if (
        not all(map(shutil.which, ("unshare", "ip", "ss")))
        or subprocess.run([*NAMESPACE, "true"], check=False).returncode
    ):
        raise MissingPeerError(
            f"It runs {peer} in a network namespace, which takes unshare, iproute2 and the right to it."
        )


def ucx_put(message_bytes: int) -> float:
    """`ucp_put_bw` sends one buffer over and over. Its server listens on every address, so it gets a namespace."""
    count = GIB // message_bytes
    perftest = f"timeout {_TIMEOUT_SECONDS} ucx_perftest -p {_UCX_PORT}"
    script = f"""
        ip link set lo up
        echo {CONGESTION_CONTROL} >/proc/sys/net/ipv4/tcp_congestion_control
        {perftest} >/dev/null &
        for _ in $(seq 1000); do ss -Hltn | grep -q :{_UCX_PORT} && break; sleep 0.01; done
        {perftest} 127.0.0.1 -t ucp_put_bw -s {message_bytes} -n {count} -w {max(1, count // 16)} -f -v
        wait
    """
    printed = subprocess.run(
        [*NAMESPACE, "sh", "-ec", script],
        env={**os.environ, "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"},
        stdout=subprocess.PIPE,
        text=True,
        timeout=2 * _TIMEOUT_SECONDS,
        check=True,
    ).stdout
    names, values = (line.split(",") for line in printed.splitlines()[-2:])
    return float(values[names.index("overall_bw")]) * MIB


def iperf3(*flags: str) -> Callable[[], float]:
    """One stream of one hot buffer, as its receiver counts it."""

    def run() -> float:
        port = str(free_port())
        listen = ["iperf3", "--server", "--one-off", "--bind", "127.0.0.1", "--port", port]
        send = ["iperf3", "--client", "127.0.0.1", "--port", port, "--bytes", str(GIB), "--json", *flags]
        send += ["--congestion", CONGESTION_CONTROL]

        def attempt() -> float:
            result = json.loads(subprocess.run(send, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False).stdout)
            return 0 if "error" in result else float(result["end"]["sum_received"]["bits_per_second"]) / 8

        with subprocess.Popen(listen, stdout=subprocess.DEVNULL) as server:
            try:
                return eventually(attempt, "iperf3 to listen")
            finally:
                server.kill()

    return run
