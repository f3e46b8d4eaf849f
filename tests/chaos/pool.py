"""Starts, replaces and listens to the worker processes."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from brokers import REPOSITORY

from .checks import ViolationError
from .cluster import Cluster
from .results import Results

WORKERS = 6
_HANG_SECONDS = 60


class Worker:
    def __init__(self, name: str, seed: str, cluster: Cluster, results: Results, folder: Path) -> None:
        self.name = name
        self.last_heard = time.monotonic()
        brokers = {node: [broker.url, str(broker.socket)] for node, broker in cluster.brokers.items()}
        paths = [REPOSITORY / "tests", REPOSITORY / "tests/helpers", REPOSITORY / "clients/python/src"]
        environment = {key: value for key, value in os.environ.items() if not key.startswith("BOLTMEM_")}
        with open(folder / "workers.log", "ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "chaos.worker", name, seed, json.dumps(brokers)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OPENBLAS_NUM_THREADS": "1"},
            )
        self._listener = threading.Thread(target=self._listen, args=[results], daemon=True)
        self._listener.start()

    def ask_to_finish(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()

    def await_end(self) -> int:
        status = self.process.wait(_HANG_SECONDS)
        self._listener.join()
        return status

    def kill(self) -> None:
        self.process.kill()
        self.ask_to_finish()
        self.await_end()

    def _listen(self, results: Results) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as reports:
            for line in reports:
                if line.endswith(b"\n"):  # A kill can cut the last one short.
                    self.last_heard = time.monotonic()
                    if line.strip():
                        results.take(self.name, json.loads(line))


class WorkerPool:
    def __init__(
        self, seed: str, cluster: Cluster, results: Results, folder: Path, stack: contextlib.ExitStack
    ) -> None:
        self._hire = functools.partial(Worker, seed=seed, cluster=cluster, results=results, folder=folder)
        self._lock = threading.Lock()
        self.workers: list[Worker] = []
        stack.callback(self._kill_all)
        self.workers.extend(self._hire(f"w{place}") for place in range(WORKERS))

    def kill_and_replace(self, place: int) -> int:
        """Returns the pid of the dead one."""
        with self._lock:
            old = self.workers[place]
            old.kill()
            self.workers[place] = self._hire(f"w{place}.{int(old.name.partition('.')[2] or 0) + 1}")
        return old.process.pid

    def check(self) -> None:
        with self._lock:
            for worker in self.workers:
                if worker.process.poll() is not None:
                    raise ViolationError(f"Worker {worker.name} exited with {worker.process.returncode}.")
                if time.monotonic() - worker.last_heard > _HANG_SECONDS:
                    worker.process.send_signal(signal.SIGUSR1)
                    raise ViolationError(f"Worker {worker.name} hangs. Its stack is in workers.log.")

    def finish(self) -> None:
        for worker in self.workers:
            worker.ask_to_finish()
        for worker in self.workers:
            if status := worker.await_end():
                raise ViolationError(f"Worker {worker.name} exited with {status}.")

    def _kill_all(self) -> None:
        for worker in self.workers:
            worker.kill()
