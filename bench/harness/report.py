"""Writes rows as a table or as JSON, with the machine that they come from."""

from __future__ import annotations

import json
import os
import platform
import re
import statistics
from pathlib import Path

from harness.rows import Row, Unit

_SCALES: dict[Unit, list[tuple[float, str]]] = {
    "B/s": [(1e9, "GB/s"), (1e6, "MB/s")],
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "B": [(1e6, "MB")],
    "cores": [(0.01, "% of a core")],
    "share": [(0.01, "%")],
}


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.machine()
    system = f"{platform.system()} {platform.release()}"
    return f"{os.cpu_count()} cores of {processor}, {system}, Python {platform.python_version()}"


def _figure(samples: list[float], unit: Unit) -> str:
    median = statistics.median(samples)
    scale, name = next((each for each in _SCALES[unit] if median >= each[0]), _SCALES[unit][-1])
    return f"{median / scale:.{2 if median < 10 * scale else 1 if median < 100 * scale else 0}f} {name}"


def _verdict(row: Row) -> str:
    if row.target is None:
        return ""
    return f"{row.target.bound} {row.target.ratio:g}: {'met' if row.met else 'MISSED'}"


def as_text(rows: list[Row], skipped: dict[str, str]) -> str:
    table = [("Work", "boltmem", "Compared to", "", "Ratio", "Target")] + [
        (
            row.work,
            _figure(row.ours, row.unit),
            row.peer,
            _figure(row.theirs, row.unit),
            f"{row.ratio:.2f}",
            _verdict(row),
        )
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    lines += [f"{name} did not run: {why}" for name, why in skipped.items()]
    return "\n".join([f"Medians of rounds taken in turns, on {machine()}", "", *lines])


def as_json(rows: list[Row], skipped: dict[str, str]) -> str:
    listed = [
        {
            "work": row.work,
            "unit": row.unit,
            "boltmem": {"median": statistics.median(row.ours), "samples": row.ours},
            "peer": {"name": row.peer, "median": statistics.median(row.theirs), "samples": row.theirs},
            "ratio": row.ratio,
            "target": row.target and {"bound": row.target.bound, "ratio": row.target.ratio, "met": row.met},
        }
        for row in rows
    ]
    return json.dumps({"machine": machine(), "rows": listed, "skipped": skipped}, indent=2)
