"""Asks each broker for its health throughout the run, as Kubernetes would."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import threading
import time

from brokers import BrokerProcess

from .checks import RECOVERY_SECONDS
from .results import Results

_PATHS = ("/actuator/health", "/actuator/health/liveness", "/actuator/health/readiness")
_PERIOD_SECONDS = 0.2


class Probe:
    def __init__(self, broker: BrokerProcess, results: Results) -> None:
        self._broker = broker
        self._results = results
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        paths = itertools.cycle(_PATHS)
        while not self._closed.wait(_PERIOD_SECONDS):
            start = time.monotonic()
            problem = self._ask(next(paths))
            self._results.take_probe(self._broker.node, start, time.monotonic(), problem)

    def _ask(self, path: str) -> str | None:
        connection = http.client.HTTPConnection("127.0.0.1", self._broker.port, timeout=RECOVERY_SECONDS)
        try:
            with contextlib.closing(connection):
                connection.request("GET", path)
                reply = connection.getresponse()
                body = reply.read()
        except (OSError, http.client.HTTPException) as failure:
            return f"{path} failed with {failure!r}"
        return None if reply.status == 200 else f"{path} answered {reply.status} {body!r}"
