"""The ways in which every contender moves 1 GiB of distinct memory, and the check of what arrived."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from harness import rig
from harness.rig import GIB, KIB, MIB, Bytes

Segments = NDArray[np.int64]
"""Rows of source offset, destination offset and length."""

PAGE = 32 * KIB
WHOLE = "1 GiB"
PAGES = "32,768 shuffled segments"
SMALLEST = "1,024 of 1 MiB"
SIZES = {WHOLE: GIB, "16 transfers of 64 MiB": 64 * MIB, "128 of 8 MiB": 8 * MIB, SMALLEST: MIB}
WORKS = [*SIZES, PAGES]


@functools.cache
def transfers(work: str) -> list[Segments]:
    """Each is awaited before the next is submitted."""
    if work == PAGES:
        random = np.random.default_rng(1)
        sources, destinations = (random.permutation(GIB // PAGE) * PAGE for _ in range(2))
        return [np.stack([sources, destinations, np.full_like(sources, PAGE)], axis=1)]
    return [np.array([[offset, offset, SIZES[work]]]) for offset in range(0, GIB, SIZES[work])]


def spoil(received: Bytes) -> None:
    """So that no page of an earlier round can pass for the next one's."""
    received[::4096] ^= 0xFF


def check(work: str, received: Bytes, sent: Bytes) -> None:
    if work != PAGES:
        rig.check_equal(received, sent, "the destination")
        return
    arrived, expected = received.reshape(-1, PAGE), sent.reshape(-1, PAGE)
    for some in np.split(transfers(work)[0] // PAGE, 128):
        rig.check_equal(arrived[some[:, 1]].ravel(), expected[some[:, 0]].ravel(), "a group of pages")
