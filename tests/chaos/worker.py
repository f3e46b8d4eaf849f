"""A worker process: runs scenarios until its standard input closes, and prints a line of JSON for each."""

from __future__ import annotations

import contextlib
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

from .checks import ViolationError, await_none
from .scenario import Scenario
from .scenarios import SCENARIOS
from .workspace import Workspace

_PAUSE_AFTER_FAILURE_SECONDS = 0.2


def main(name: str, seed: str, addresses: dict[str, list[str]]) -> None:
    # Busy workers would otherwise starve a broker or a link process that is starting.
    os.nice(5)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    descriptors = _descriptors()
    workspace = Workspace(addresses, Scenario(seed, name, 0))
    for number in itertools.count(1):
        workspace.scenario = Scenario(seed, name, number)
        if select.select([sys.stdin], [], [], 0)[0]:
            break
        _run(workspace, workspace.scenario.rng.choices(list(SCENARIOS), list(SCENARIOS.values()))[0])

    def leave(workspace: Workspace) -> None:
        workspace.close()
        gc.collect()
        await_none("the client to close its descriptors", lambda: sorted(_descriptors() - descriptors), seconds=5)

    _run(workspace, leave)


def _run(workspace: Workspace, steps: Callable[[Workspace], None]) -> None:
    scenario = workspace.scenario
    scenario.note(steps.__name__)
    try:
        try:
            steps(workspace)
        except boltmem.BoltmemError as error:
            scenario.failed(error)
            workspace.drop_dead_connections()
            time.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
        workspace.tidy()
    except ViolationError as violation:
        scenario.violation = str(violation)
    except Exception:
        scenario.violation = traceback.format_exc()
    print(scenario.report(), flush=True)


def _descriptors() -> set[str]:
    targets = set()
    for number in os.listdir("/proc/self/fd"):
        # The client's threads close theirs meanwhile, and the listing's own is closed already.
        with contextlib.suppress(FileNotFoundError):
            targets.add(os.readlink(f"/proc/self/fd/{number}"))
    return targets


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
