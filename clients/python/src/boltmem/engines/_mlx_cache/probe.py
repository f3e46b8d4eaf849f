"""A short prompt that shows how fast this model prefills, and whether another's keys and values suit it."""

from __future__ import annotations

import itertools
import time
from typing import Any

import numpy as np

from ..._arrays import dtypes, extras
from .._entries import CHUNK_TOKENS
from . import states
from .prefill_engine import MlxEngine
from .states import Saved, State

_COMPARED_TOKENS = 32
_TEXT = """\
The ferry to Hallin leaves the north quay at seven, and in winter only if the wind allows. It carries the mail,
four crates of bread, and whoever has business on the island. The crossing takes fifty minutes. Passengers who want
the lighthouse should turn left at the chapel and follow the wall uphill; those who want the school turn right. The
keeper of the lighthouse writes down the weather three times a day, and sends the figures to the mainland on
Fridays. Last year he counted 212 days of rain, 31 of fog and 9 of snow. The school has one teacher and eleven
pupils, the youngest of whom is five. When a storm stops the ferry, the teacher bakes the bread herself, and the
pupils carry it from door to door.

Question: When does the ferry leave, and what does it carry? Answer: It leaves the north quay at seven, with the
mail and four crates of bread. Question: How does one find the lighthouse? Answer: Turn left at the chapel, and
follow the wall. Question: Who bakes when the ferry cannot sail? Answer: The teacher does, and her eleven pupils
deliver it. Question: How many days of rain, fog and snow did the keeper count, and on which day does he send his
figures? Answer: He counted 212 days of rain, 31 of fog and 9 of snow, and he sends the figures on Fridays.
Question: How long is the crossing, and how old is the youngest pupil? Answer: The crossing takes fifty minutes,
and the youngest pupil is five years old."""


class Probe:
    """The generation thread makes one, and any thread may use it."""

    def __init__(self, engine: MlxEngine) -> None:
        self._engine = engine
        self._model = engine.shared.models[0]
        tokens = itertools.cycle(engine.tokenizer.encode(_TEXT))
        self.tokens = list(itertools.islice(tokens, CHUNK_TOKENS))
        self._later = list(itertools.islice(tokens, _COMPARED_TOKENS))
        self.seconds, self.dtype, self._expected = self._compute()

    def divergence(self, theirs: Saved) -> float:
        """How far this model's next tokens move if it continues from `theirs`: their mean KL divergence, in nats."""

        def compare() -> float:
            mx, state = extras.load("mlx.core"), self._engine.shared.empty()
            states.restore(theirs, state)
            expected = mx.array(self._expected)
            return float((mx.exp(expected) * (expected - self._log_probabilities(state))).sum(-1).mean().item())

        return float(self._engine.call(compare))

    def _compute(self) -> tuple[float, str, Any]:
        self._prefill(self.tokens[:2])  # The first run builds kernels.
        start = time.monotonic()
        state = self._prefill(self.tokens)
        seconds = time.monotonic() - start
        if not self._engine.as_decoder.architecture:
            return seconds, "", None
        expected = np.array(self._log_probabilities(state))
        return seconds, dtypes.resolve(state[0].keys.dtype).name, expected

    def _prefill(self, tokens: list[int]) -> State:
        mx = extras.load("mlx.core")
        state: State = extras.load("mlx_lm.models.cache").make_prompt_cache(self._model)
        self._model(mx.array([tokens]), cache=state)
        mx.eval([layer.state for layer in state])
        return state

    def _log_probabilities(self, state: State) -> Any:
        mx = extras.load("mlx.core")
        logits = self._model(mx.array([self._later]), cache=state)[0].astype(mx.float32)
        return logits - mx.logsumexp(logits, -1, keepdims=True)
