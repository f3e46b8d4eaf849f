"""32 signalled layers from the Java client, beside the whole, as `boltmem bench` measures them.

On plain loopback the bytes keep every core busy, so each call's processor time is lost to them. Over a link that is
slower than the cores, only a gap between two layers would show.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys

from brokers import REPOSITORY
from harness import namespace, rig
from harness.rig import GIB
from harness.rows import Row, Target

RUNS = 2
ROUNDS = 3
SLOW_LINK = "tc qdisc add dev lo root tbf rate 10gbit burst 1m limit 64m"


def rates_by_workload() -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {"large": [], "layers": []}
    with rig.pair("java", {"boltmem.capacity": 3 * GIB, "boltmem.tcp.sendfile": "false"}) as (here, _):
        command = [str(REPOSITORY / "bin/boltmem"), "bench", "--url", here.url, "--peer", "java-receiver", "--json"]
        for _ in range(RUNS):
            report = subprocess.check_output([*command, "--transport", "tcp", "--rounds", str(ROUNDS)], timeout=900)
            for result in json.loads(report)["results"]:
                if result["workload"] in rates:
                    rates[result["workload"]] += [GIB / (ms / 1000) for ms in result["roundsMs"]]
    return rates


def measure() -> list[Row]:
    namespace.check("a slowed link")
    slowed = subprocess.check_output(
        [*namespace.command(f'{SLOW_LINK}\nexec "$0" -m "$1"'), sys.executable, __name__],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    works = {
        "boltmem bench: 32 signalled layers": rates_by_workload(),
        "The same, over a link of 10 Gbit/s": json.loads(slowed),
    }
    target = Target("at least", 0.95)
    return [Row(work, "B/s", rates["layers"], "the whole", rates["large"], target) for work, rates in works.items()]


if __name__ == "__main__":
    print(json.dumps(rates_by_workload()))
