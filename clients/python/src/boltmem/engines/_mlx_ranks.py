"""The ranks of a sharded mlx-lm model."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._arrays import extras
from ..errors import InvalidRequestError


class Ranks(NamedTuple):
    """With neither group, all ranks take part, by tensors if the model can be cut that way."""

    pipeline_group: Any
    tensor_group: Any

    def describe(self) -> str:
        groups = {"pipeline rank": self.pipeline_group, "tensor rank": self.tensor_group}
        given = {kind: group for kind, group in groups.items() if group is not None} or {
            "rank": _mx().distributed.init()
        }
        return "".join(f", {kind} {group.rank()} of {group.size()}" for kind, group in given.items())

    def shard(self, model: Any) -> None:
        pipeline, tensor = self
        can_pipeline, can_shard = hasattr(getattr(model, "model", None), "pipeline"), hasattr(model, "shard")
        if pipeline is tensor is None:
            everyone = _mx().distributed.init()
            pipeline, tensor = (None, everyone) if can_shard else (everyone, None)
        if (tensor is not None and not can_shard) or (pipeline is not None and not can_pipeline):
            other = " It can with --pipeline." if can_pipeline else " It can without --pipeline." if can_shard else ""
            raise InvalidRequestError(f"mlx-lm cannot shard a {type(model).__module__} model in this way.{other}")
        if tensor is not None:
            model.shard(tensor)
        if pipeline is not None:
            model.model.pipeline(pipeline)

    def wait_for_all(self) -> None:
        mx = _mx()
        mx.eval(mx.distributed.all_sum(mx.array(1.0), stream=mx.cpu))

    def gather(self, numbers: list[int]) -> list[list[int]]:
        """Every rank's numbers, in the same order on all of them. Call it on the stream that the model runs on."""
        mx = _mx()
        rows = mx.array([numbers], mx.int32)
        for group in [group for group in self if group is not None] or [mx.distributed.init()]:
            rows = mx.distributed.all_gather(rows, group=group)
        return list(rows.tolist())


def _mx() -> Any:
    return extras.load("mlx.core", "mlx-lm")
