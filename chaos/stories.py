"""What workers do. A story raises `ViolationError` for a broken promise, and lets the client's errors through."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

import boltmem
from boltmem.transfer import TransferOptions

from . import moves
from .actor import Actor
from .checks import Bytes, ViolationError, check_bytes

_COPY_TTL_SECONDS = 60


def into_a_region(actor: Actor) -> None:
    """Perhaps cancelled, or with a source that goes meanwhile and whose memory is asked for again."""
    rng = actor.story.rng
    origin, node, accepter, options = _some_way(actor)
    twist = rng.choices(["none", "cancel", "delete source", "expire source"], [6, 2, 2, 1])[0]
    size = moves.some_size(rng)
    source = actor.create(origin, size, ttl_seconds=1 if twist == "expire source" else None)
    destination = actor.create(node, size + rng.choice([0, 1, 4096, 70_000]))
    segments = moves.some_segments(rng, size, len(destination.view)) if rng.random() < 0.6 else None
    expected = moves.after(segments, source.expected, destination.expected)
    signal, seal = rng.choice([0, 7]), rng.random() < 0.3
    options |= {"segments": segments, "create": False, "signal": signal or None, "seal": seal}
    try:
        transfer = moves.start(actor, source, node, destination.region.id, accepter, options)
    except (boltmem.RegionNotFoundError, boltmem.RegionGoneError):
        if twist == "expire source":
            return
        raise
    if twist == "cancel":
        with actor.story.operation("cancel", accepter):
            transfer.cancel()
    elif twist == "delete source":
        actor.forget(source)
        actor.guard(actor.create(origin, size), "after a deleted source")
    moves.finish(actor, transfer, accepter)
    source.check("The source")
    if transfer.state == "succeeded":
        destination.expected = expected
        destination.check(f"After {transfer.id} succeeded, its destination")
        actor.story.counts[f"checked {moves.way_of(transfer)}"] += 1
        region = destination.region.refresh()
        if (region.signal_value, region.sealed) != (signal, seal):
            raise ViolationError(f"{transfer.id} succeeded, but its destination is {region.info}.")
        return
    cancelled = twist == "cancel" and transfer.state == "cancelled"
    # A node that has lost touch with the destination's cannot know when the last byte lands.
    if cancelled or accepter == node:
        undefined = [(offset, offset, length) for _, offset, length in segments or [(0, 0, size)]]
        destination.expected = moves.after(undefined, destination.view, destination.expected)
        destination.check(f"After {transfer.id} ended, its destination")
        actor.fill(destination)
        actor.guard(destination, "after an unfinished transfer")
    if not cancelled:
        transfer.wait()


def into_a_deleted_region(actor: Actor) -> None:
    """What takes the destination's place must get none of the bytes."""
    origin, node, accepter, options = _some_way(actor)
    size = moves.some_size(actor.story.rng)
    source, destination = actor.create(origin, size), actor.create(node, size)
    transfer = moves.start(actor, source, node, destination.region.id, accepter, options | {"create": False})
    actor.forget(destination)
    actor.guard(actor.create(node, size), "after a deleted destination")
    moves.finish(actor, transfer, accepter)
    if transfer.state == "succeeded":
        actor.story.counts["unchecked deleted on purpose"] += 1
    with contextlib.suppress(boltmem.RegionGoneError):
        transfer.wait()


def layer_by_layer(actor: Actor) -> None:
    """A hand-over into a region that its first transfer makes. A signal vouches for every layer up to it."""
    rng = actor.story.rng
    origin, node, accepter, options = _some_way(actor)
    layers = rng.randint(1, 4)
    length = moves.some_size(rng) // layers
    source = actor.create(origin, layers * length)
    target = f"copy-{actor.story.name}"
    actor.copies.append((node, target))
    transfers: list[boltmem.Transfer] = []
    for layer in range(layers):
        step: TransferOptions = {
            "segments": [(layer * length, layer * length, length)],
            "signal": layer + 1,
            "seal": layer == layers - 1,
            "create": layer == 0,
        }
        if layer == 0:
            step |= {"ttl_seconds": _COPY_TTL_SECONDS, "follow": rng.random() < 0.5}
        transfers.append(moves.start(actor, source, node, target, accepter, options | step))
        target = transfers[0].destination_id or target
    for layer, transfer in enumerate(transfers, 1):
        if rng.random() < 0.5:
            with contextlib.suppress(boltmem.ConditionNotMetError):
                _check_copy(actor, node, target, source.expected[: layer * length], signal=layer, timeout=0.5)
        moves.finish(actor, transfer, accepter)
        transfer.wait()
        with _checking(actor, moves.way_of(transfer)):
            _check_copy(actor, node, target, source.expected[: layer * length], signal=layer, sealed=layer == layers)


def within_one_region(actor: Actor) -> None:
    """All segments read the region as it was."""
    rng = actor.story.rng
    node, size = rng.choice(actor.nodes), moves.some_size(rng)
    buffer = actor.create(node, size)
    segments = moves.some_segments(rng, size, size)
    transfer = moves.start(actor, buffer, node, buffer.region.id, node, {"segments": segments})
    moves.finish(actor, transfer, node)
    transfer.wait()
    buffer.expected = moves.after(segments, buffer.expected, buffer.expected)
    buffer.check(f"After {transfer.id} succeeded, its destination")
    actor.story.counts["checked local"] += 1


def outlive_a_region(actor: Actor) -> None:
    """A view keeps its bytes after its region is deleted or expires."""
    rng = actor.story.rng
    node, size = rng.choice(actor.nodes), rng.randint(1, 1 << 18)
    if rng.random() < 0.5:
        actor.guard(actor.create(node, size, ttl_seconds=1), "expired")
    else:
        buffer = actor.create(node, size)
        actor.delete(buffer, keep_view=True)
        actor.guard(buffer, "deleted")
        actor.create(node, size)


def over_http(actor: Actor) -> None:
    rng = actor.story.rng
    node, size = rng.choice(actor.nodes), moves.some_size(rng)
    buffer = actor.create(node, size)
    offset = rng.randrange(size)
    data = actor.noise(rng.randint(1, size - offset))
    with actor.story.operation("upload", node, f"{len(data)} bytes at {offset}"):
        buffer.region.write(data, offset)
    buffer.expected = moves.after([(0, offset, len(data))], data, buffer.expected)
    buffer.check("After an upload,")
    with actor.story.operation("download", node):
        fetched = buffer.region.read()
    check_bytes(f"A download of {buffer.region!r}", np.frombuffer(fetched, np.uint8), buffer.expected)


def wait_in_vain(actor: Actor) -> None:
    """For a signal that never comes, on the region's node or through another."""
    rng = actor.story.rng
    node, asked, seconds = rng.choice(actor.nodes), rng.choice(actor.nodes), rng.uniform(0.01, 0.1)
    region = actor.create(node, 1).region
    connection, start = actor.on(asked), time.monotonic()
    # A peer that has frozen is given up after 4 s.
    allowed = seconds if asked == node else 4 + seconds
    with contextlib.suppress(boltmem.ConditionNotMetError), actor.story.operation("wait", asked, region.id, allowed):
        connection.get(region.id, node=node, signal=1, timeout=seconds)
        raise ViolationError(f"{region!r} got a signal that nobody gave.")
    if time.monotonic() - start < seconds:
        raise ViolationError(f"A wait of {seconds} s ended early.")


STORIES: dict[Callable[[Actor], None], int] = {
    into_a_region: 50,
    into_a_deleted_region: 8,
    layer_by_layer: 15,
    within_one_region: 4,
    outlive_a_region: 12,
    over_http: 6,
    wait_in_vain: 5,
}
"""With how often each is chosen."""


def _some_way(actor: Actor) -> tuple[str, str, str, TransferOptions]:
    """The source's node, the destination's, the one that is asked, and the transport."""
    rng = actor.story.rng
    if rng.random() < 0.1:
        node = rng.choice(actor.nodes)
        return node, node, node, {}
    origin, node = rng.sample(actor.nodes, 2)
    return origin, node, rng.choice([origin, node]), {"transport": rng.choice(["auto", "auto", "rdma", "tcp", "tcp"])}


def _check_copy(
    actor: Actor, node: str, ref: str, start: Bytes, *, signal: int, sealed: bool = False, timeout: float = 0
) -> None:
    connection = actor.on(node)
    with actor.story.operation("wait", node, f"for signal {signal} of {ref}", timeout):
        region = connection.open(ref, signal=signal, sealed=sealed, timeout=timeout)
    with region:
        check_bytes(f"At signal {signal}, {region!r}", region.numpy(dtype="uint8")[: len(start)], start)


@contextlib.contextmanager
def _checking(actor: Actor, way: str) -> Iterator[None]:
    try:
        yield
    except boltmem.BoltmemError:
        actor.story.counts["unchecked through a fault"] += 1
        raise
    actor.story.counts[f"checked {way}"] += 1
