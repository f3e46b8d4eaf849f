"""The prefix cache in mlx-lm's server, with a real model: a peer's prompt, and prompts that never repeat."""

from __future__ import annotations

from collections.abc import Iterator

import boltmem
from brokers import BrokerProcess, peer_of
from harness.engines import Reply, ask, clear_cache, real_model, serving, words
from harness.rig import GIB, NO_RDMA, check_equal, fill_distinct, seconds
from harness.rows import Row, Target, WrongBytesError

SETTINGS = {**NO_RDMA, "boltmem.capacity": 4 * GIB}
PREFIX_TOKENS, QUESTION_TOKENS = 4096, 16
NEW_PROMPT_TOKENS, REPLY_TOKENS = 500, 32
"""So the prefill completes one chunk, and the reply another."""
ROUNDS = 5


def check_alike(ours: Reply, theirs: Reply, cached: range) -> None:
    if ours.text != theirs.text:
        raise WrongBytesError(f"The server said {ours.text!r}, and mlx_lm.server {theirs.text!r}.")
    if ours.cached not in cached or theirs.cached not in cached:
        raise RuntimeError(f"The servers had {ours.cached} and {theirs.cached} tokens cached, and not {cached.start}.")


def resuming(first: BrokerProcess, second: BrokerProcess, seen: int, fresh: int, theirs: int) -> Iterator[Row]:
    """`fresh` is on the second node, and has no cache of its own."""
    prefix = words(PREFIX_TOKENS)
    prompt = prefix + words(QUESTION_TOKENS)
    cold = ask(theirs, prompt, 1)
    check_alike(ask(seen, prompt, 1), cold, range(16))
    size = first.get("/cache")["bytes"]
    ours, own, transfers = [], [], []
    with boltmem.connect(first.url) as sender, boltmem.connect(second.url) as receiver:
        source, destination = sender.create(size), receiver.create(size)
        fill_distinct(source.numpy())
        for _ in range(1 + ROUNDS):
            clear_cache(second)
            prompt = prefix + words(QUESTION_TOKENS)
            ours.append(ask(fresh, prompt, 1))
            own.append(ask(theirs, prompt, 1))
            check_alike(ours[-1], own[-1], range(PREFIX_TOKENS, PREFIX_TOKENS + QUESTION_TOKENS))
            transfers.append(seconds(lambda: sender.push(source, second.node, destination).wait()))
        check_equal(destination.numpy(), source.numpy(), "The plain transfer")
    work, times = f"First token after {PREFIX_TOKENS:,} that a peer has seen", [each.first_token for each in ours[1:]]
    yield Row(work, "s", times, "mlx_lm.server, once", [cold.first_token], Target("at most", 0.1))
    floor = [hit.first_token + transfer for hit, transfer in zip(own[1:], transfers[1:], strict=True)]
    yield Row(work, "s", times, f"Its own hit, and moving {size / 1e6:.0f} MB", floor, Target("at most", 1.25))


def never_repeating(ours: int, theirs: int) -> Iterator[Row]:
    prompts = [words(NEW_PROMPT_TOKENS) for _ in range(ROUNDS)]
    replies: dict[int, list[Reply]] = {ours: [], theirs: []}
    for turn, prompt in enumerate(prompts):
        for port in (ours, theirs) if turn % 2 else (theirs, ours):
            replies[port].append(ask(port, prompt, REPLY_TOKENS))
        check_alike(replies[ours][-1], replies[theirs][-1], range(16))
    for work, field in (
        (f"Prefill of {NEW_PROMPT_TOKENS} tokens that never repeat", "first_token"),
        ("Each token of the reply to them", "each_later_token"),
    ):
        our_times, their_times = ([getattr(reply, field) for reply in replies[port]] for port in (ours, theirs))
        # At least 0.97 of its rate.
        yield Row(work, "s", our_times, "mlx_lm.server", their_times, Target("at most", 1.03))


def measure() -> list[Row]:
    with (
        real_model() as (programs, folder),
        BrokerProcess("first", SETTINGS, jvm_options=()) as first,
        peer_of(first, "second", SETTINGS, jvm_options=()) as second,
        serving(programs / "mlx_lm.server", first, "--model", folder) as theirs,
        serving(programs / "boltmem-mlx-server", first, "--model", folder) as seen,
        serving(programs / "boltmem-mlx-server", second, "--model", folder, "--prompt-cache-size", 0) as fresh,
    ):
        return [*resuming(first, second, seen, fresh, theirs), *never_repeating(seen, theirs)]
