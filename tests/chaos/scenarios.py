"""What workers do. A scenario raises `ViolationError` for a broken promise, and lets the client's errors through."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import boltmem
from boltmem.transfer import TransferOptions

from . import caching, steps
from .checks import Bytes, ViolationError, check_bytes
from .workspace import Workspace

_COPY_TTL_SECONDS = 60


def into_a_region(workspace: Workspace) -> None:
    """Perhaps cancelled, or with a source that goes meanwhile and whose memory is asked for again."""
    rng = workspace.scenario.rng
    origin, node, accepter, options = _some_way(workspace)
    twist = rng.choices(["none", "cancel", "delete source", "expire source"], [6, 2, 2, 1])[0]
    size = steps.some_size(rng)
    source = workspace.create(origin, size, ttl_seconds=1 if twist == "expire source" else None)
    destination = workspace.create(node, size + rng.choice([0, 1, 4096, 70_000]))
    segments = steps.some_segments(rng, size, len(destination.view)) if rng.random() < 0.6 else None
    expected = steps.after(segments, source.expected, destination.expected)
    signal, seal = rng.choice([0, 7]), rng.random() < 0.3
    options |= {"segments": segments, "create": False, "signal": signal or None, "seal": seal}
    try:
        transfer = steps.start(workspace, source, node, destination.region.id, accepter, options)
    except (boltmem.RegionNotFoundError, boltmem.RegionGoneError):
        if twist == "expire source":
            return
        raise
    if twist == "cancel":
        steps.cancel(workspace, transfer, accepter)
    elif twist == "delete source":
        workspace.forget(source)
        workspace.guard(workspace.create(origin, size), "after a deleted source")
    steps.finish(workspace, transfer, accepter)
    source.check("The source")
    if transfer.state == "succeeded":
        destination.expected = expected
        destination.check(f"After {transfer.id} succeeded, its destination")
        workspace.scenario.counts[f"checked {steps.way_of(transfer)}"] += 1
        region = destination.region.refresh()
        if (region.signal_value, region.sealed) != (signal, seal):
            raise ViolationError(f"{transfer.id} succeeded, but its destination is {region.info}.")
        return
    # A node that has lost touch with the destination's cannot know when the last byte lands.
    if twist != "cancel" and accepter != node:
        steps.cancel(workspace, transfer, accepter)
    undefined = [(offset, offset, length) for _, offset, length in segments or [(0, 0, size)]]
    destination.expected = steps.after(undefined, destination.view, destination.expected)
    destination.check(f"After {transfer.id} ended, its destination")
    workspace.fill(destination)
    workspace.guard(destination, "after an unfinished transfer")
    if twist != "cancel" or transfer.state != "cancelled":
        transfer.wait()


def cancel_and_reuse(workspace: Workspace) -> None:
    """The destination is written as soon as a cancel has answered 200, and must stay as written."""
    rng = workspace.scenario.rng
    origin, node, accepter, options = _some_way(workspace)
    size = rng.randint(1 << 18, 5 << 20)
    source, destination = workspace.create(origin, size), workspace.create(node, size)
    transfer = steps.start(workspace, source, node, destination.region.id, accepter, options | {"create": False})
    time.sleep(rng.choice([0, 0.002, 0.01, 0.03]))
    steps.cancel(workspace, transfer, accepter)
    workspace.fill(destination)
    workspace.guard(destination, "reused after a cancel")
    workspace.scenario.note(f"ended: {transfer.info}")
    if transfer.state == "failed":
        transfer.wait()


def pull_together(workspace: Workspace) -> None:
    """Several pull one sealed region to one name, at once or nearly so, and each must get it."""
    rng = workspace.scenario.rng
    origin, node = rng.sample(workspace.nodes, 2)
    source = workspace.create(origin, steps.some_size(rng))
    with workspace.scenario.operation("seal", origin, source.region.id):
        source.region.seal()
    target = f"copy-{workspace.scenario.name}"
    workspace.copies.append((node, target))
    delays = [rng.choice([0, 0, 0.001, 0.005, 0.02]) for _ in range(rng.randint(2, 4))]
    # Before the threads, which would each connect.
    workspace.on(node)

    def pull(delay: float) -> boltmem.Transfer:
        time.sleep(delay)
        return steps.start(workspace, source, node, target, node, {"seal": True, "ttl_seconds": _COPY_TTL_SECONDS})

    with ThreadPoolExecutor(len(delays)) as threads:
        transfers = list(threads.map(pull, delays))
    for transfer in transfers:
        steps.finish(workspace, transfer, node)
        transfer.wait()
        with _checking(workspace, "pulled together"):
            _check_copy(workspace, node, target, source.expected, signal=0, sealed=True)


def into_a_deleted_region(workspace: Workspace) -> None:
    """What takes the destination's place must get none of the bytes."""
    origin, node, accepter, options = _some_way(workspace)
    size = steps.some_size(workspace.scenario.rng)
    source, destination = workspace.create(origin, size), workspace.create(node, size)
    transfer = steps.start(workspace, source, node, destination.region.id, accepter, options | {"create": False})
    workspace.forget(destination)
    workspace.guard(workspace.create(node, size), "after a deleted destination")
    steps.finish(workspace, transfer, accepter)
    if transfer.state == "succeeded":
        workspace.scenario.counts["unchecked deleted on purpose"] += 1
    with contextlib.suppress(boltmem.RegionGoneError):
        transfer.wait()


def layer_by_layer(workspace: Workspace) -> None:
    """A hand-over into a region that its first transfer makes. A signal vouches for every layer up to it."""
    rng = workspace.scenario.rng
    origin, node, accepter, options = _some_way(workspace)
    layers = rng.randint(1, 4)
    length = steps.some_size(rng) // layers
    source = workspace.create(origin, layers * length)
    target = f"copy-{workspace.scenario.name}"
    workspace.copies.append((node, target))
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
        transfers.append(steps.start(workspace, source, node, target, accepter, options | step))
        target = transfers[0].destination_id or target
    for layer, transfer in enumerate(transfers, 1):
        if rng.random() < 0.5:
            with contextlib.suppress(boltmem.ConditionNotMetError):
                _check_copy(workspace, node, target, source.expected[: layer * length], signal=layer, timeout=0.5)
        steps.finish(workspace, transfer, accepter)
        transfer.wait()
        with _checking(workspace, steps.way_of(transfer)):
            _check_copy(
                workspace, node, target, source.expected[: layer * length], signal=layer, sealed=layer == layers
            )


def within_one_region(workspace: Workspace) -> None:
    """All segments read the region as it was."""
    rng = workspace.scenario.rng
    node, size = rng.choice(workspace.nodes), steps.some_size(rng)
    buffer = workspace.create(node, size)
    segments = steps.some_segments(rng, size, size)
    transfer = steps.start(workspace, buffer, node, buffer.region.id, node, {"segments": segments})
    steps.finish(workspace, transfer, node)
    transfer.wait()
    buffer.expected = steps.after(segments, buffer.expected, buffer.expected)
    buffer.check(f"After {transfer.id} succeeded, its destination")
    workspace.scenario.counts["checked local"] += 1


def outlive_a_region(workspace: Workspace) -> None:
    """A view keeps its bytes after its region is deleted or expires."""
    rng = workspace.scenario.rng
    node, size = rng.choice(workspace.nodes), rng.randint(1, 1 << 18)
    if rng.random() < 0.5:
        workspace.guard(workspace.create(node, size, ttl_seconds=1), "expired")
    else:
        buffer = workspace.create(node, size)
        workspace.delete(buffer, keep_view=True)
        workspace.guard(buffer, "deleted")
        workspace.create(node, size)


def over_http(workspace: Workspace) -> None:
    rng = workspace.scenario.rng
    node, size = rng.choice(workspace.nodes), steps.some_size(rng)
    buffer = workspace.create(node, size)
    offset = rng.randrange(size)
    data = workspace.noise(rng.randint(1, size - offset))
    with workspace.scenario.operation("upload", node, f"{len(data)} bytes at {offset}"):
        buffer.region.write(data, offset)
    buffer.expected = steps.after([(0, offset, len(data))], data, buffer.expected)
    buffer.check("After an upload,")
    with workspace.scenario.operation("download", node):
        fetched = buffer.region.read()
    check_bytes(f"A download of {buffer.region!r}", np.frombuffer(fetched, np.uint8), buffer.expected)


def wait_in_vain(workspace: Workspace) -> None:
    """For a signal that never comes, on the region's node or through another."""
    rng = workspace.scenario.rng
    node, asked, seconds = rng.choice(workspace.nodes), rng.choice(workspace.nodes), rng.uniform(0.01, 0.1)
    region = workspace.create(node, 1).region
    connection, start = workspace.on(asked), time.monotonic()
    # A peer that has frozen is given up after 4 s.
    allowed = seconds if asked == node else 4 + seconds
    with (
        contextlib.suppress(boltmem.ConditionNotMetError),
        workspace.scenario.operation("wait", asked, region.id, allowed),
    ):
        connection.get(region.id, node=node, signal=1, timeout=seconds)
        raise ViolationError(f"{region!r} got a signal that nobody gave.")
    if time.monotonic() - start < seconds:
        raise ViolationError(f"A wait of {seconds} s ended early.")


SCENARIOS: dict[Callable[[Workspace], None], int] = {
    into_a_region: 50,
    cancel_and_reuse: 5,
    pull_together: 5,
    into_a_deleted_region: 8,
    layer_by_layer: 15,
    within_one_region: 4,
    outlive_a_region: 12,
    over_http: 6,
    wait_in_vain: 5,
    caching.share_a_prompt: 16,
    caching.share_a_snapshot: 6,
}
"""With how often each is chosen."""


def _some_way(workspace: Workspace) -> tuple[str, str, str, TransferOptions]:
    """The source's node, the destination's, the one that is asked, and the transport."""
    rng = workspace.scenario.rng
    if rng.random() < 0.1:
        node = rng.choice(workspace.nodes)
        return node, node, node, {}
    origin, node = rng.sample(workspace.nodes, 2)
    return origin, node, rng.choice([origin, node]), {"transport": rng.choice(["auto", "auto", "rdma", "tcp", "tcp"])}


def _check_copy(
    workspace: Workspace, node: str, ref: str, start: Bytes, *, signal: int, sealed: bool = False, timeout: float = 0
) -> None:
    connection = workspace.on(node)
    with workspace.scenario.operation("wait", node, f"for signal {signal} of {ref}", timeout):
        region = connection.open(ref, signal=signal, sealed=sealed, timeout=timeout)
    with region:
        check_bytes(f"At signal {signal}, {region!r}", region.numpy(dtype="uint8")[: len(start)], start)


@contextlib.contextmanager
def _checking(workspace: Workspace, way: str) -> Iterator[None]:
    try:
        yield
    except boltmem.BoltmemError:
        workspace.scenario.counts["unchecked through a fault"] += 1
        raise
    workspace.scenario.counts[f"checked {way}"] += 1
