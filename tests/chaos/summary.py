"""What a run prints."""

from __future__ import annotations

import textwrap
import time
import traceback
from pathlib import Path

from .checks import ViolationError
from .results import Results

_GROUPS = {
    "operation ": "operations",
    "fault ": "faults",
    "transfer ": "transfers",
    "cancel ": "answers to cancels",
    "checked ": "succeeded transfers had the right bytes",
    "unchecked ": "succeeded transfers lost their destination before it could be read",
    "entry ": "cache entries had the bytes that were put",
    "put ": "puts into the cache",
    "guard ": "guard regions of workers were unchanged",
    "probe ": "health probes were answered",
    "failure ": "failures that a fault explains",
}


def print_figures(results: Results) -> None:
    for prefix, title in _GROUPS.items():
        group = results.group(prefix)
        _print(f"{sum(group.values()):,} {title}", [f"{what} {count:,}" for what, count in group.items()])
    _print("Longest", [f"{what} {seconds:.1f} s" for what, seconds in sorted(results.worst.items())])
    seconds = time.monotonic() - results.start
    print(f"Bytes, holds, descriptors, threads and MRs are at the baseline, after {seconds:.0f} s.")


def print_failure(results: Results, folder: Path, failure: BaseException) -> None:
    (folder / "violations.txt").write_text("\n".join([*results.violations, ""]))
    for log in sorted(folder.glob("*.log")):
        lines = log.read_text(errors="replace").partition("Full thread dump")[0].splitlines()
        print(f"-- The end of {log.name}", *(line[:300] for line in lines[-6:]), sep="\n")
    print(f"-- After {results.operations:,} operations. {folder} has the logs, with thread dumps.")
    print(failure if isinstance(failure, ViolationError) else "".join(traceback.format_exception(failure)))
    if len(results.violations) > 1:
        print(f"violations.txt has {len(results.violations) - 1} more.")


def _print(title: str, details: list[str]) -> None:
    print(textwrap.fill(title + ": " * bool(details) + ", ".join(details), 120, subsequent_indent="    "))
