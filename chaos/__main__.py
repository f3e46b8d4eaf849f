"""python -m chaos [--seed N] [--operations N] [--faults N] [--only KIND,...]"""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Sequence

from . import schedule
from .run import run


def main(arguments: Sequence[str]) -> int:
    kinds = sorted({kind.name for kind in schedule.DECK})
    parser = argparse.ArgumentParser(prog="python -m chaos", description="Runs brokers and workers under faults.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--operations", type=int, default=3000, help="the least number of operations")
    parser.add_argument("--faults", type=int, default=len(schedule.DECK), help="the default has every kind")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds, metavar="KIND", help=", ".join(kinds))
    options = parser.parse_args(arguments)
    if options.operations < 0 or options.faults < 0:
        parser.error("--operations and --faults cannot be negative")
    print(f"Chaos with seed {options.seed}", flush=True)
    if run(options.seed, options.operations, schedule.plan(options.seed, options.faults, options.only)):
        return 0
    only = "" if options.only == kinds else f" --only {' '.join(options.only)}"
    again = f"--seed {options.seed} --operations {options.operations} --faults {options.faults}{only}"
    print(f"FAILED with seed {options.seed}. The same faults and stories again: make chaos ARGS='{again}'")
    return 1


if __name__ == "__main__":
    # Ends as Ctrl-C does, so that no broker is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
