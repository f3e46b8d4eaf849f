"""1 GiB of cache entries from disk, beside one file of that size that is read into memory."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import boltmem
from brokers import REPOSITORY, BrokerProcess, eventually
from harness import rig
from harness.rig import GIB
from harness.rows import MissingPeerError, Row, Target, in_turns
from suite.cache_reading import ENTRY, ROOM_FOR_ONE, WORK, Prompts

ROUNDS = 5
WARM_UPS = 1
SETTINGS = {**rig.NO_RDMA, **ROOM_FOR_ONE, "boltmem.cache.disk": 3 * GIB}


def _drop_from_page_cache(folder: Path) -> None:
    for path in [folder / "file", *folder.rglob("*.entry")]:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure() -> list[Row]:
    if not hasattr(os, "posix_fadvise"):
        raise MissingPeerError("It drops files from the page cache with posix_fadvise, which this system lacks.")
    # Not under /tmp, which may be memory.
    with (
        tempfile.TemporaryDirectory(dir=REPOSITORY / "target") as name,
        BrokerProcess("disk", {**SETTINGS, "boltmem.data-dir": name}, jvm_options=()) as server,
        boltmem.connect(server.url) as broker,
    ):
        folder = Path(name)
        written, read = rig.fill_distinct(np.empty(GIB, np.uint8)), broker.create(GIB).numpy()
        (folder / "file").write_bytes(written.data)
        prompts = Prompts(broker, written)

        def is_on_disk(count: int) -> bool:
            return bool(server.get("/cache")["diskEntries"] == count)

        for count in prompts.put_each(broker):
            eventually(functools.partial(is_on_disk, count), "an entry to reach the disk")

        def read_file() -> None:
            with open(folder / "file", "rb", buffering=0) as file:
                for start in range(0, GIB, ENTRY):
                    file.readinto(read[start : start + ENTRY].data)

        def file_rate() -> float:
            read[::4096] ^= 0xFF  # No page of an earlier round can pass for this one's.
            seconds = rig.seconds(read_file)
            rig.check_equal(read, written, "the file")
            return GIB / seconds

        def uncached(rate: Callable[[], float]) -> float:
            _drop_from_page_cache(folder)
            return rate()

        contenders: dict[str, Callable[[], float]] = {"cache": lambda: prompts.rate_from("disk"), "file": file_rate}
        cold = in_turns(
            {name: functools.partial(uncached, rate) for name, rate in contenders.items()}, ROUNDS, WARM_UPS
        )
        # Two warm-ups, since there are two prompts to bring into the page cache.
        warm = in_turns(contenders, ROUNDS, warm_ups=2)

    return [
        Row(f"{WORK} from disk", "B/s", cold["cache"], "reading one file", cold["file"], Target("at least", 0.8)),
        Row("  from the page cache", "B/s", warm["cache"], "reading one file", warm["file"]),
    ]
