"""Starts real brokers from the jar, on loopback. It needs only the standard library, so benchmarks can import it."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

REPOSITORY = Path(__file__).resolve().parents[2]
_START_SECONDS = 180
_STOP_SECONDS = 30
_CLUSTER_SECRET = secrets.token_hex(32)
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m")
"""JVM options for tests. With none, as a benchmark should have it, the launcher starts the broker with its own."""


def jar() -> Path:
    path = Path(os.environ.get("BOLTMEM_JAR") or REPOSITORY / "target" / "boltmem.jar")
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. Run `make build`, or set BOLTMEM_JAR.")
    return path


def eventually(probe: Callable[[], T], what: str, seconds: float = 60) -> T:
    """Polls until `probe` returns something true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.02)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class BrokerProcess:
    """Starts at once; `ready` waits for it. `settings` are further properties, such as {"boltmem.capacity": "1GB"}."""

    def __init__(
        self,
        node: str,
        settings: Mapping[str, object] | None = None,
        *,
        jvm_options: tuple[str, ...] = QUICK_START,
        prelude: str = "",
        command: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        host: str = "127.0.0.1",
    ) -> None:
        """`prelude` is a shell command, such as `ulimit -n 200`, that runs first in the broker's own process.

        `command` starts it, in place of this build's jar. A setting of None is left to the command or `environment`.
        """
        java = os.path.join(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else "java"
        if not command:
            command = [java, *jvm_options, "-jar", str(jar())] if jvm_options else [str(REPOSITORY / "bin" / "boltmem")]
        if prelude:
            command = ["sh", "-c", f'{prelude} && exec "$@"', "sh", *command]
        self.node, self.host = node, host
        # Not under TMPDIR: a socket's path has about 100 bytes at most.
        self.folder = Path(tempfile.mkdtemp(prefix="boltmem-", dir="/tmp"))
        self.socket = self.folder / "socket"
        self.port = 0
        self.settings = {
            "server.address": host,
            "server.port": 0,
            "boltmem.node": node,
            "boltmem.socket": self.socket,
            "boltmem.port-file": self.folder / "port",
            "boltmem.peer-address": "127.0.0.1",
            "boltmem.peer-port": 0,
            "boltmem.cluster-secret": _CLUSTER_SECRET,
            **(settings or {}),
        }
        self.command = list(command)
        # As a variable, which the first release ignores. Only a broker with the launcher's options is timed.
        self._environment = {"BOLTMEM_WARMUP": str(not jvm_options).lower(), **(environment or {})}
        self.start()

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def get(self, path: str) -> Any:
        token = self.settings.get("boltmem.token") or self._environment.get("BOLTMEM_TOKEN")
        with contextlib.closing(http.client.HTTPConnection(self.host, self.port, timeout=60)) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
            return json.load(connection.getresponse())

    def ready(self) -> BrokerProcess:
        self.port = int(eventually(self._written_port, f"broker {self.node} to start", _START_SECONDS))
        return self

    def sees(self, node: str) -> bool:
        return any(peer["node"] == node and peer["state"] == "up" for peer in self.get("/peers")["peers"])

    def restart(self) -> None:
        """Kills it, and starts another on the same port and socket."""
        self.kill()
        self.start().ready()

    def kill(self, number: int = signal.SIGKILL) -> None:
        self.process.send_signal(number)
        self.process.wait(_STOP_SECONDS)
        self.settings["server.port"] = self.port

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        finally:
            self.process.kill()
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as keeper:
                keeper.settimeout(_STOP_SECONDS)
                keeper.connect(f"{self.socket}.keeper")
                keeper.sendall(b"\0\0\0\x091 release")
                keeper.recv(100)
            shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> BrokerProcess:
        try:
            return self.ready()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> BrokerProcess:
        (self.folder / "port").unlink(missing_ok=True)
        options = [f"--{key}={value}" for key, value in self.settings.items() if value is not None]
        # Spring reads these too, and a developer's own settings must not reach a test's broker.
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("BOLTMEM_", "SERVER_"))}
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                self.command + options,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**environment, "BOLTMEM_CONFIG": str(self.folder / "config.yml"), **self._environment},
                cwd=self.folder,
            )
        return self

    def _written_port(self) -> str:
        if self.process.poll() is not None:
            raise RuntimeError(f"Broker {self.node} exited with {self.process.returncode}:\n{self.log()}")
        try:
            return (self.folder / "port").read_text().strip()
        except FileNotFoundError:
            return ""


@contextlib.contextmanager
def peer_of(
    first: BrokerProcess, node: str, settings: Mapping[str, object] | None = None, **options: Any
) -> Iterator[BrokerProcess]:
    """A second broker, once it and `first` see each other."""
    peers = {"boltmem.peers": f"127.0.0.1:{first.get('/node')['peerPort']}"}
    with BrokerProcess(node, {**peers, **(settings or {})}, **options) as second:
        eventually(lambda: first.sees(node) and second.sees(first.node), "the brokers to see each other")
        yield second
