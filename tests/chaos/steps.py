"""The parts of scenarios that start a transfer, wait for it, and work out what it should have done."""

from __future__ import annotations

import contextlib
import random
import time

import boltmem
from boltmem.transfer import TransferOptions

from .checks import RECOVERY_SECONDS, Bytes, ViolationError
from .workspace import MAX_BYTES, Buffer, Workspace

Segment = tuple[int, int, int]

TIMEOUT_MS = 3000
_HANG_SECONDS = 40
_CANCEL_SECONDS = 15
"""After this a cancel answers that the stop is not confirmed."""


def some_size(rng: random.Random) -> int:
    """Mostly small. A few take several batches, and a slab of their own."""
    most = rng.choices([1 << 12, 1 << 17, 1 << 20, 1 << 22, MAX_BYTES], [15, 45, 32, 7, 1])[0]
    size = rng.randint(most // 16, most)
    return size if rng.random() < 0.5 else max(4096, size & -4096)


def some_segments(rng: random.Random, source_size: int, destination_size: int) -> list[Segment]:
    """In any order, and with gaps in the destination, where nothing may change."""
    unit = rng.choice([1, 4096]) if min(source_size, destination_size) >= 1 << 14 else 1
    source_units, places = source_size // unit, range(destination_size // unit + 1)
    edges = sorted(rng.sample(places, 2 * min(rng.choice([1, 4, 40, 600]), len(places) // 2)))
    segments = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        length = min(end - start, source_units)
        segments.append((rng.randint(0, source_units - length) * unit, start * unit, length * unit))
    rng.shuffle(segments)
    return segments


def after(segments: list[Segment] | None, source: Bytes, destination: Bytes) -> Bytes:
    result = destination.copy()
    for source_offset, offset, length in segments or [(0, 0, len(source))]:
        result[offset : offset + length] = source[source_offset : source_offset + length]
    return result


def start(
    workspace: Workspace, source: Buffer, node: str, destination: str, accepter: str, options: TransferOptions
) -> boltmem.Transfer:
    """A copy, a push or a pull, whichever it is for the node that accepts it."""
    region = source.region
    workspace.scenario.nodes.add(node)
    options = {**options, "timeout_ms": TIMEOUT_MS}
    kind = "copy" if region.node == node else "push" if accepter == region.node else "pull"
    segments = options.get("segments")
    details = f"{region.id} on {region.node} to {destination} on {node}, {options | {'segments': None}}, {segments}"
    with workspace.scenario.operation(kind, accepter, details, TIMEOUT_MS / 1000):
        if kind == "copy":
            return workspace.on(node).copy(region.id, destination, **options)
        if kind == "push":
            return workspace.on(accepter).push(region.id, node, destination, **options)
        return workspace.on(accepter).pull(region.id, region.node, destination, **options)


def finish(workspace: Workspace, transfer: boltmem.Transfer, accepter: str) -> None:
    """Waits for its end, which is due once it has made no progress for its timeout."""
    done, moved = transfer.bytes_done, time.monotonic()
    while transfer.state == "running":
        if transfer.bytes_done > done:
            done, moved = transfer.bytes_done, time.monotonic()
        if time.monotonic() - moved > _HANG_SECONDS:
            raise ViolationError(f"A transfer hangs: {transfer.info}")
        try:
            with contextlib.suppress(boltmem.DeadlineError):
                transfer.wait(timeout=1)
        except boltmem.ApiError:
            if transfer.state == "running":
                raise
    workspace.scenario.was_due("transfer", accepter, moved + TIMEOUT_MS / 1000)
    workspace.scenario.note(f"ended: {transfer.info}")
    workspace.scenario.counts[f"transfer {transfer.state}"] += 1


def cancel(workspace: Workspace, transfer: boltmem.Transfer, accepter: str) -> None:
    """Repeats it until the answer is 200, after which no byte may land."""
    deadline = time.monotonic() + RECOVERY_SECONDS
    while time.monotonic() < deadline:
        try:
            with workspace.scenario.operation("cancel", accepter, transfer.id, _CANCEL_SECONDS):
                transfer.cancel()
        except (boltmem.PeerUnavailableError, boltmem.TransferTimeoutError) as unconfirmed:
            workspace.scenario.failed(unconfirmed)
            workspace.scenario.counts["cancel repeated"] += 1
            workspace.scenario.still_going()
            time.sleep(0.05)
        else:
            if transfer.state == "running":
                raise ViolationError(f"A cancel answered 200 for a transfer that runs: {transfer.info}")
            workspace.scenario.counts["cancel confirmed"] += 1
            return
    raise ViolationError(f"No cancel of {transfer.id} was confirmed in {RECOVERY_SECONDS} s.")


def way_of(transfer: boltmem.Transfer) -> str:
    return f"{transfer.transport}{' by relay' * (len(transfer.route) > 2)}"
