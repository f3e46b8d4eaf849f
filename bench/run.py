"""Runs each benchmark in turns with its peer, and prints medians and ratios."""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path

from harness import report
from harness.rows import MissingPeerError, Row, WrongBytesError

BENCHMARKS = [
    "create",
    "tcp",
    "latency",
    "java_layers",
    "first_use",
    "start",
    "catalog",
    "footprint",
    "link_process",
    "soft_roce",
    "models",
]
BENCHMARKS += ["cache_lookup", "cache_peer", "cache_disk", "cache_trace", "cache_engine", "prefill", "cable_delay"]
BENCHMARKS += ["restart", "encrypted", "sync"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="It exits with 1 if a target is missed or not measured."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; the default is all")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every sample")
    parser.add_argument(
        "--trace", type=Path, help="for cache_trace: requests in Mooncake's format, .jsonl or .jsonl.gz"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}; the names are {', '.join(BENCHMARKS)}")
    if options.trace and not options.trace.is_file():
        parser.error(f"there is no file {options.trace}")

    rows: list[Row] = []
    skipped: dict[str, str] = {}
    for name in options.names or BENCHMARKS:
        print(f"Running {name}", file=sys.stderr, flush=True)
        arguments = [options.trace] if name == "cache_trace" else []
        try:
            rows += importlib.import_module(f"suite.{name}").measure(*arguments)
        except MissingPeerError as missing:
            skipped[name] = str(missing)
        except WrongBytesError as wrong:
            sys.exit(f"{name} gave wrong bytes: {wrong}")
    print(report.as_json(rows, skipped) if options.json else report.as_text(rows, skipped))
    return 1 if skipped or any(row.met is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
