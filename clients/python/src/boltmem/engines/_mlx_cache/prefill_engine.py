"""A loaded mlx-lm model as one end of a remote prefill."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from typing import Any

from .._prefill import mixing
from .._prefill.protocol import Description, Job, PrefillError, step_for
from . import states
from .prompts import Prompt
from .shared import SharedStates

_WRITE_SECONDS = 60


class MlxEngine:
    def __init__(
        self, name: str, shared: SharedStates, tokenizer: Any, call: Callable[[Callable[[], Any]], Any], max_step: int
    ) -> None:
        """`call` runs a function on the generation thread, which alone may use MLX, between its other work."""
        self.shared = shared
        self.tokenizer = tokenizer
        self.call = call
        self.is_loaded = True
        self._name = name
        self._max_step = max_step
        self._layers = [kind for kind, _ in states.layers(shared.empty())]

    @functools.cached_property
    def description(self) -> Description:
        """As a prefill server, whose quantized entries another model could not read."""
        return self.as_decoder._replace(architecture="") if self.shared.quantization else self.as_decoder

    @functools.cached_property
    def as_decoder(self) -> Description:
        identity, arguments = self.shared.identity, getattr(self.shared.models[0], "args", None)
        if not identity or self.shared.ranks:
            raise PrefillError("refused", f"{self._name} is sharded, or does not use the prefix cache.")
        theta, scaling, kind = (getattr(arguments, name, None) for name in ("rope_theta", "rope_scaling", "model_type"))
        is_mixable = kind in mixing.ARCHITECTURES and set(self._layers) == {"KVCache"} and len(self.shared.models) == 1
        return Description(
            self._name,
            identity | {"quantized": "false"},
            identity["weights"] + identity["adapter"],
            str(kind) if is_mixable else "",
            len(self._layers),
            mixing.rope_of(theta, scaling) if is_mixable else {},
            *mixing.vocabulary_of(self.tokenizer),
        )

    def prefill(self, job: Job) -> Generator[int]:
        # A prompt's last token is left to the decoder, so any will do.
        prompt = Prompt(self.shared, [*job.tokens, 0], job.salt)
        prompt.found = self.shared.find(prompt.tokens, prompt.salt)
        if (done := prompt.found.length) == len(job.tokens):
            yield done
            return
        step = step_for(len(job.tokens) - done)
        prompt.stops = [*job.stops, *range(done, len(job.tokens), step), len(job.tokens)]
        steps = self._steps(prompt)
        try:
            yield self.call(steps.__next__)
            while done < len(job.tokens):
                if (done := self.call(steps.__next__)) in prompt.stops:
                    prompt.wait_for_writes(_WRITE_SECONDS)
                    yield done
        finally:
            self.call(steps.close)

    def _steps(self, prompt: Prompt) -> Generator[int]:
        state, done = prompt.resume()
        yield done
        yield from prompt.prefill(state, done, self._max_step)
