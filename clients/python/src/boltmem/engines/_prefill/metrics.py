"""What GET /metrics shows of remote prefill, at either end."""

from __future__ import annotations

import functools
from typing import Any

from ..._arrays import extras


class Metrics:
    def __init__(self) -> None:
        self._library = library = extras.load("prometheus_client", "transformers")
        library.disable_created_metrics()
        counter, gauge = (functools.partial(kind, namespace="boltmem") for kind in (library.Counter, library.Gauge))
        self.jobs: Any = counter("prefill_jobs", "Prompts that decoders sent here.", ["outcome"])
        self.tokens: Any = counter("prefill_tokens", "Their tokens, cached or computed.", ["source"])
        self.seconds: Any = counter("prefill_seconds", "The time spent on them, without their wait in the queue.")
        self.waiting: Any = gauge("prefill_waiting_tokens", "Their tokens that are still to be computed.")
        self.received: Any = counter("remote_prefill_tokens", "Tokens that came from a prefill server.", ["url"])
        self.fallbacks: Any = counter(
            "remote_prefill_fallbacks", "Long prompts for which a prefill server was of no use.", ["url", "reason"]
        )

    def page(self) -> tuple[str, bytes]:
        """With its content type."""
        return self._library.CONTENT_TYPE_LATEST, self._library.generate_latest()
