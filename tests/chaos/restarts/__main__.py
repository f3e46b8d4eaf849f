"""python -m chaos.restarts [--seed TEXT] [--kills N]"""

from __future__ import annotations

import argparse
import contextlib
import gc
import logging
import os
import random
import signal
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import boltmem
from brokers import BrokerProcess, eventually, peer_of
from simulator import cabled_pair

from ..checks import ViolationError, await_none
from .workers import KINDS, MODEL, MODEL_BYTES, PEER, SOURCE_BYTES, Receiving, Worker, content

_SETTINGS = {
    # Small, so that memory is soon reused and slabs come and go.
    "boltmem.capacity": "768MB",
    "boltmem.slab-size": "8MB",
    "boltmem.idle-slab-timeout": "1s",
    "boltmem.cache.memory": "8MB",
    "boltmem.restart.keep-regions": "true",
    "boltmem.rdma.max-attempts": 1000,
}


class Run:
    def __init__(self, broker: BrokerProcess, seed: str) -> None:
        self._broker = broker
        self._random = random.Random(seed)
        self._workers = [kind(f"{kind.__name__.lower()}{at}", broker.url, seed) for at, kind in enumerate(KINDS)]
        self._start_seconds = 3.0
        self._at_first = self._keepers_descriptors()
        self._stopping = threading.Event()
        self.counts: Counter[str] = Counter()

    def kill_under_load(self, kills: int) -> None:
        with ThreadPoolExecutor(len(self._workers)) as pool:
            running = [pool.submit(self._work, worker) for worker in self._workers]
            try:
                while self.counts["kills"] < kills:
                    self._await_progress(running)
                    self._restart()
                self._await_progress(running)
            finally:
                self._stopping.set()
        for worker, work in zip(self._workers, running, strict=True):
            work.result()
            self.counts += worker.counts

    def _work(self, worker: Worker) -> None:
        while not self._stopping.is_set():
            time.sleep(0.002 if worker.step() else 0.1)

    def _await_progress(self, running: list[Future[None]]) -> None:
        """Every worker checks its ledger before its next operation."""
        before = [worker.counts["operations"] for worker in self._workers]

        def idle() -> list[str]:
            for work in running:
                if work.done():
                    work.result()
            pairs = zip(self._workers, before, strict=True)
            return [worker.name for worker, count in pairs if worker.counts["operations"] < count + 2]

        await_none("every worker to go on", idle)

    def _restart(self) -> None:
        broker = self._broker
        if self._random.random() < 0.1:
            keeper = self._keeper()
            os.kill(keeper, signal.SIGKILL)
            eventually(lambda: broker.get("/node")["restart"]["keeperPid"] not in (None, keeper), "another keeper")
            self.counts["kills of the keeper"] += 1
        time.sleep(self._random.random() * 0.5)
        with self._frozen_link_process() if self.counts["kills"] % 20 == 0 else contextlib.nullcontext():
            self._kill_and_start()

    @contextlib.contextmanager
    def _frozen_link_process(self) -> Iterator[None]:
        """It could still write to any slab, so the next broker must wait for it."""
        pid = eventually(lambda: self._broker.get("/devices")["verbs"][0].get("pid"), "a link process")
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
            if pid not in self._broker.get("/node")["restart"]["awaitedPids"]:
                raise ViolationError(f"The broker does not wait for the earlier link process, {pid}.")
        finally:
            os.kill(pid, signal.SIGKILL)
        self.counts["kills with a frozen link process"] += 1

    def _kill_and_start(self) -> None:
        broker = self._broker
        broker.kill()
        self.counts["kills"] += 1
        broker.start()
        if self._random.random() < 0.2:
            time.sleep(self._random.uniform(0.3, 1) * self._start_seconds)
            broker.kill()
            self.counts.update(["kills", "kills during a start"])
            broker.start()
        start = time.monotonic()
        broker.ready()
        self._start_seconds = time.monotonic() - start

    def _keeper(self) -> int:
        return int(self._broker.get("/node")["restart"]["keeperPid"])

    def check_that_nothing_leaks(self) -> None:
        for worker in self._workers:
            worker.check_views()
            worker.views.clear()
            worker.disconnect()
        gc.collect()
        with boltmem.connect(self._broker.url, token="", local=False) as broker:
            for region in list(broker.regions()):
                with contextlib.suppress(boltmem.RegionNotFoundError):
                    region.delete()

            clearing = urllib.request.Request(f"{broker.url}/cache", method="DELETE")

            def leaks() -> list[str]:
                urllib.request.urlopen(clearing, timeout=60).close()
                broker.trim()
                node = broker.node()
                counts = {name: node[name] for name in ("regions", "holds", "workers", "usedBytes", "slabs")}
                counts["awaited processes"] = len(node["restart"]["awaitedPids"])
                counts["descriptors in the keeper"] = self._keepers_descriptors() - self._at_first
                return [f"{name}: {count}" for name, count in counts.items() if count]

            await_none("everything to be freed", leaks)
        if complaints := [line for line in self._broker.log().splitlines() if " ERROR " in line or "lost" in line]:
            raise ViolationError("\n".join(complaints[:10]))

    def _keepers_descriptors(self) -> int:
        kinds: Counter[str] = Counter()
        for path in Path(f"/proc/{self._keeper()}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                kinds[os.readlink(path).partition(":")[0]] += 1
        return kinds["/memfd"] + kinds["socket"]


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos.restarts", description="Kills a broker that has a keeper.")
    parser.add_argument("--seed", default="1", help="any text, such as a commit's hash")
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args(arguments)
    logging.getLogger("boltmem.cache").setLevel(logging.ERROR)
    print(f"{options.kills} kills with seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        macs = cabled_pair(Path(folder))
        with (
            BrokerProcess(PEER, {"boltmem.capacity": "64MB", "boltmem.rdma.library": macs[0].library}) as peer,
            peer_of(peer, "victim", {**_SETTINGS, "boltmem.rdma.library": macs[1].library}) as broker,
            boltmem.connect(peer.url, token="") as source,
        ):
            source.create(SOURCE_BYTES, name=PEER).write(content(PEER, SOURCE_BYTES))
            with source.create(MODEL_BYTES, name=MODEL) as model:
                model.write(content(MODEL, MODEL_BYTES))
                model.seal()
            Receiving.peer_url = peer.url
            run = Run(broker, options.seed)
            try:
                run.kill_under_load(options.kills)
                run.check_that_nothing_leaks()
            except BaseException:
                print(broker.log()[-4000:])
                raise
    print("\n".join(f"{count:8} {what}" for what, count in sorted(run.counts.items())))
    return 0


if __name__ == "__main__":
    # Ends as Ctrl-C does, so that no broker is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
