"""boltmem-prefill computes a real model's prompts for boltmem-mlx-server, over a fast link and over a slow one."""

from __future__ import annotations

import statistics
import threading
import time

from brokers import BrokerProcess, eventually
from forwarder import forwarding
from harness.engines import Reply, ask, clear_cache, real_model, serving, words
from harness.rig import GIB, NO_RDMA
from harness.rows import Row, Target, WrongBytesError

SETTINGS = {**NO_RDMA, "boltmem.capacity": 4 * GIB}
PREFIX_TOKENS, QUESTION_TOKENS = 4096, 16
ROUNDS = 3
CALL_BYTES = 4096
"""A smaller piece is a call or a heartbeat."""


class Link:
    """Between the two brokers. All of its connections share one rate."""

    def __init__(self) -> None:
        self.seconds_a_byte = 0.0
        self._free_at = 0.0
        self._lock = threading.Lock()

    def carry(self, piece: bytes) -> None:
        if self.seconds_a_byte and len(piece) >= CALL_BYTES:
            with self._lock:
                self._free_at = due = max(self._free_at, time.perf_counter()) + len(piece) * self.seconds_a_byte
            time.sleep(max(0, due - time.perf_counter()))


class Progress:
    """Listens to the prefill server's answers."""

    def __init__(self) -> None:
        self.ended_at = 0.0

    def hear(self, piece: bytes) -> None:
        if b'{"stored": %d}' % PREFIX_TOKENS in piece:
            self.ended_at = time.perf_counter()


def asked(decoder: int, prompt: str) -> Reply:
    if (reply := ask(decoder, prompt, 1)).cached != PREFIX_TOKENS:
        raise RuntimeError(f"The decoder had {reply.cached} tokens from elsewhere, and not {PREFIX_TOKENS}.")
    return reply


def rounds(decoder: int, nodes: tuple[BrokerProcess, BrokerProcess], link: Link, progress: Progress) -> list[Row]:
    computing, after, hits, moving, totals = [], [], [], [], []
    for _ in range(1 + ROUNDS):
        link.seconds_a_byte = 0
        for node in nodes:
            clear_cache(node)
        prompt, start = words(PREFIX_TOKENS + QUESTION_TOKENS), time.perf_counter()
        first = asked(decoder, prompt)
        computing.append(progress.ended_at - start)
        after.append(first.first_token - computing[-1])
        hits.append(asked(decoder, prompt).first_token)

        link.seconds_a_byte = statistics.median(computing) / nodes[0].get("/cache")["bytes"]
        clear_cache(nodes[1])
        moving.append(asked(decoder, prompt).first_token - hits[-1])
        for node in nodes:
            clear_cache(node)
        totals.append((slowed := asked(decoder, prompt)).first_token)
        if slowed.text != first.text:
            raise WrongBytesError(f"The decoder said {first.text!r}, and over the slow link {slowed.text!r}.")
    work = f"First token after {PREFIX_TOKENS:,} that are prefilled remotely, over a slowed link"
    return [
        Row("From the last chunk to the first token", "s", after[1:], "A local hit", hits[1:], Target("at most", 1.2)),
        Row(work, "s", totals[1:], "Computing them alone", computing[1:], Target("at most", 1.15)),
        Row(work, "s", totals[1:], "Moving them alone", moving[1:], Target("at most", 1.15)),
    ]


def measure() -> list[Row]:
    link, progress = Link(), Progress()
    with (
        real_model() as (programs, folder),
        BrokerProcess("box", SETTINGS, jvm_options=()) as box,
        forwarding(box.get("/node")["peerPort"], link.carry) as peer_port,
        BrokerProcess("mac", {**SETTINGS, "boltmem.peers": f"127.0.0.1:{peer_port}"}, jvm_options=()) as mac,
        serving(programs / "boltmem-prefill", box, "--model", folder, "--device", "cpu") as prefill,
        forwarding(prefill, progress.hear) as port,
    ):
        eventually(lambda: box.sees(mac.node) and mac.sees(box.node), "the brokers to see each other")
        options = "--prefill-url", f"http://127.0.0.1:{port}", "--prefill-min-tokens", 1024, "--prompt-cache-size", 0
        with serving(programs / "boltmem-mlx-server", mac, "--model", folder, *options) as decoder:
            ask(decoder, words(1024), 1)  # This waits for the probe, whose entries must not be cleared.
            return rounds(decoder, (box, mac), link, progress)
