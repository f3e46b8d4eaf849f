"""python -m chaos [--seed TEXT] [--topology NAME...] [--operations N] [--faults N] [--only KIND...]"""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Sequence

from . import schedule
from .run import run
from .topology import TOPOLOGIES


def main(arguments: Sequence[str]) -> int:
    kinds = sorted({kind.name for kind in schedule.ALL_KINDS})
    parser = argparse.ArgumentParser(prog="python -m chaos", description="Runs brokers and workers under faults.")
    parser.add_argument("--seed", default="1", help="any text, such as a commit's hash")
    parser.add_argument(
        "--topology", nargs="+", choices=TOPOLOGIES, default=list(TOPOLOGIES), help="they share operations and faults"
    )
    parser.add_argument("--operations", type=int, default=3000, help="the least number of operations")
    parser.add_argument("--faults", type=int, help="the default has every kind")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds, metavar="KIND", help=", ".join(kinds))
    options = parser.parse_args(arguments)
    chosen = [kind for kind in schedule.ALL_KINDS if kind.name in options.only]
    count = len(chosen) if options.faults is None else options.faults
    if options.operations < 0 or count < 0:
        parser.error("--operations and --faults cannot be negative")
    topologies = [topology for name, topology in TOPOLOGIES.items() if name in options.topology]
    for topology, rounds in schedule.plan(options.seed, count, chosen, topologies).items():
        print(f"Chaos in the {topology.name} with seed {options.seed}", flush=True)
        if not run(options.seed, topology, options.operations // len(topologies), rounds):
            again = f"--seed {options.seed} --topology {' '.join(options.topology)} --operations {options.operations}"
            again += f" --faults {count}" + ("" if options.only == kinds else f" --only {' '.join(options.only)}")
            print(f"FAILED with seed {options.seed}. The same faults and scenarios again: make chaos ARGS='{again}'")
            return 1
    return 0


if __name__ == "__main__":
    # Ends as Ctrl-C does, so that no broker is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
