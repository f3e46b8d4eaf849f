"""A push of a sealed region, and of its parts, to many nodes."""

from __future__ import annotations

from typing import Any

from ._connection.operation import Operation


class Broadcast(Operation):
    """Its properties are as of the last reply. Counts are over all nodes, and done plus skipped reaches `bytes`."""

    _noun = "broadcast"

    @property
    def region(self) -> str:
        return str(self._info["region"])

    @property
    def bytes_skipped(self) -> int:
        """Those of regions that a node already had."""
        return self._info.get("bytesSkipped") or 0

    @property
    def nodes(self) -> list[dict[str, Any]]:
        """For each receiver: `node`, `from`, `state`, `bytesDone`, `bytesSkipped` and perhaps `error`."""
        return list(self._info["nodes"])

    def _summary(self) -> str:
        return f"{super()._summary()} and {self.bytes_skipped} skipped"
