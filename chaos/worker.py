"""A worker process: plays stories until its standard input closes, and prints a line of JSON for each."""

from __future__ import annotations

import faulthandler
import gc
import itertools
import json
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable

import boltmem

from .actor import Actor
from .checks import ViolationError, await_none
from .stories import STORIES
from .story import Story

_PAUSE_AFTER_FAILURE_SECONDS = 0.2


def main(name: str, seed: int, addresses: dict[str, list[str]]) -> None:
    # Busy workers would otherwise starve a broker or a link process that is starting.
    os.nice(5)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    descriptors = _descriptors()
    actor = Actor(addresses, Story(seed, name, 0))
    for number in itertools.count(1):
        actor.story = Story(seed, name, number)
        if select.select([sys.stdin], [], [], 0)[0]:
            break
        _play(actor, actor.story.rng.choices(list(STORIES), list(STORIES.values()))[0])

    def leave(actor: Actor) -> None:
        actor.close()
        gc.collect()
        await_none("the client to close its descriptors", lambda: sorted(_descriptors() - descriptors), seconds=5)

    _play(actor, leave)


def _play(actor: Actor, plot: Callable[[Actor], None]) -> None:
    story = actor.story
    story.note(plot.__name__)
    try:
        try:
            plot(actor)
        except boltmem.BoltmemError as error:
            story.failed(error)
            actor.drop_dead_connections()
            time.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
        actor.tidy()
    except ViolationError as violation:
        story.violation = str(violation)
    except Exception:
        story.violation = traceback.format_exc()
    print(story.report(), flush=True)


def _descriptors() -> set[str]:
    links = (entry.path for entry in list(os.scandir("/proc/self/fd")))
    return {os.readlink(link) for link in links if os.path.lexists(link)}


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]))
