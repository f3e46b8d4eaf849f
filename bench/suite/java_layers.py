"""32 signalled layers from the Java client, beside the whole, as `boltmem bench` measures them."""

from __future__ import annotations

import json
import subprocess

from brokers import REPOSITORY
from harness import rig
from harness.rig import GIB
from harness.rows import Row, Target

RUNS = 2
ROUNDS = 3


def measure() -> list[Row]:
    rates: dict[str, list[float]] = {"large": [], "layers": []}
    with rig.pair("java", {"boltmem.capacity": 3 * GIB, "boltmem.tcp.sendfile": "false"}) as (here, _):
        command = [str(REPOSITORY / "bin/boltmem"), "bench", "--url", here.url, "--peer", "java-receiver", "--json"]
        for _ in range(RUNS):
            report = subprocess.check_output([*command, "--transport", "tcp", "--rounds", str(ROUNDS)], timeout=900)
            for result in json.loads(report)["results"]:
                if result["workload"] in rates:
                    rates[result["workload"]] += [GIB / (ms / 1000) for ms in result["roundsMs"]]
    work = "boltmem bench: 32 signalled layers"
    return [Row(work, "B/s", rates["layers"], "the whole", rates["large"], Target("at least", 0.95))]
