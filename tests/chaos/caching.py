"""The scenarios of the prefix cache. An entry's size and bytes follow from its key, so any worker can check any hit."""

from __future__ import annotations

import contextlib
import random
import time
from collections.abc import Iterator

import boltmem
from cache_chains import content, parent_of

from .checks import Bytes, ViolationError, check_bytes
from .workspace import Workspace

_LOOKUP_SECONDS = 3


class _AbandonedError(Exception):
    """Leaves a reservation without a commit."""


def share_a_prompt(workspace: Workspace) -> None:
    """As engines on two nodes would: each looks a prompt up, and puts the chunks that it did not find."""
    rng = workspace.scenario.rng
    tokens = _some_prompt(rng)
    for node in rng.choices(workspace.nodes, k=2):
        cache = workspace.cache_on(node, local=rng.random() < 0.8)
        keys = cache.keys(tokens)
        with _looking_up(workspace, node, cache, keys, snapshot=False) as found:
            for index in range(found, len(keys)):
                if not _put(workspace, node, cache, keys[index], parent_of(keys, index), snapshot=False):
                    break


def share_a_snapshot(workspace: Workspace) -> None:
    """Under the same keys as the prompts' entries, with which a snapshot must never be confused."""
    rng = workspace.scenario.rng
    tokens = _some_prompt(rng)
    for node in rng.choices(workspace.nodes, k=2):
        cache = workspace.cache_on(node, local=rng.random() < 0.8)
        keys = cache.keys(tokens)
        with _looking_up(workspace, node, cache, keys, snapshot=True) as found:
            if found < len(keys):
                _put(workspace, node, cache, keys[-1], None, snapshot=True)


def _some_prompt(rng: random.Random) -> list[int]:
    """There are few, so that workers often put and fetch the same entries, also at once."""
    return [rng.randrange(4), *(rng.randrange(2) for _ in range(rng.randint(0, 5)))]


def _expected(key: bytes, snapshot: bool) -> Bytes:
    rng = random.Random(key + bytes([snapshot]))
    most = rng.choices([1 << 12, 1 << 18, 1 << 20], [2, 6, 1])[0]
    return content(key, rng.randint(1, most), snapshot=snapshot)


@contextlib.contextmanager
def _looking_up(
    workspace: Workspace, node: str, cache: boltmem.PrefixCache, keys: list[bytes], *, snapshot: bool
) -> Iterator[int]:
    """Yields how many chunks it found. Views of them outlive the hit, and the puts meanwhile must not change them."""
    scenario = workspace.scenario
    # Some give up while bytes are on their way.
    seconds = scenario.rng.choices([_LOOKUP_SECONDS, 0.005], [9, 1])[0]
    with scenario.operation("lookup", node, f"{len(keys)} keys to {keys[-1].hex()[:8]}, snapshot {snapshot}", seconds):
        hit = cache.lookup_snapshot(keys, seconds) if snapshot else cache.lookup(keys, seconds)
    with hit:
        if hit.chunks > len(keys) or (snapshot and len(hit) > 1):
            raise ViolationError(f"A lookup of {len(keys)} keys gave {hit!r}.")
        views = [(entry, entry.numpy(), _expected(entry.key, snapshot)) for entry in hit]
    for entry, view, expected in views:
        check_bytes(f"On {node}, {entry!r} with the key {entry.key.hex()}", view, expected)
        scenario.counts[f"entry from {'a peer' if entry.source in workspace.nodes else entry.source}"] += 1
    yield hit.chunks
    for entry, view, expected in views:
        check_bytes(f"On {node}, while a view pinned it, {entry!r}", view, expected)


def _put(
    workspace: Workspace, node: str, cache: boltmem.PrefixCache, key: bytes, parent: bytes | None, *, snapshot: bool
) -> bool:
    scenario, data = workspace.scenario, _expected(key, snapshot)
    way = scenario.rng.choices(["copy", "in place", "abandon"], [5, 4, 1])[0]
    with scenario.operation("put", node, f"{key.hex()[:8]}, {len(data)} bytes, {way}"):
        if way == "copy":
            stored = cache.put(key, data, parent, snapshot)
        else:
            with contextlib.suppress(_AbandonedError), cache.reserve(key, len(data), parent, snapshot) as entry:
                # Wrong bytes first, which nobody may see, even if this worker is killed or frozen now.
                entry.numpy()[:] = ~data
                time.sleep(0.002)
                if way == "abandon":
                    raise _AbandonedError
                entry.numpy()[:] = data
            stored = entry.stored
    scenario.counts[f"put {'abandoned' if way == 'abandon' else 'stored' if stored else 'not stored'}"] += 1
    return stored
